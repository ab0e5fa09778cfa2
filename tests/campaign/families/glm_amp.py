"""AMP with the teacher's model, on dense and on implicit Gaussian matrices."""

from campaign.single_layer import matched_runs, teacher

KIND = "glm_amp"
MODELS = 70


def trial(rng):
    drawn, model = teacher(rng)
    matrix = str(rng.choice(["dense", "implicit"]))
    return matched_runs(rng, model, drawn, matrix, 1024 if matrix == "dense" else 4096)
