"""A store from a colleague is safe to look at, and holds what is needed to run it again."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import spinodal

TELLTALE = "import os\nos.makedirs(os.environ.get('TELLTALE', '.'), exist_ok=True)\n"
MODEL = f"{TELLTALE}def gate(z):\n    return 1 if z > 0 else -1\n"
KIND = f"""{TELLTALE}
from matplotlib.figure import Figure
from spinodal.extend import Kind, Options, Part, Variable, status

class Parameters(Options):
    x: float

def draw(store):
    os.makedirs("drawn", exist_ok=True)
    return Figure()

part = Part("all", lambda point: dict(y=point.x, status="ok"), (Variable("y", "y"), status()))
KIND = Kind("own", "A test.", Parameters, (part,), plot=draw)
"""
STUDIES = {
    "model": {"kind": "glm_theory", "prior": "binary", "channel": {"file": "m.py", "rule": "gate"}},
    "kind": {"kind": {"file": "k.py", "object": "KIND"}, "x": [1, 2]},
    "data": {"kind": "glm_erm", "channel": "sign", "loss": "square", "ridge": 1, "alpha": 2}
    | {"inputs": {"path": "x.npy"}},
}
LOOK = """
import sys
from spinodal.cli import main
for name in ("model", "kind"):
    for command in ("show", "export", "plot", "status", "collect"):
        sys.argv = ["spinodal", command, f"{name}.zarr"]
        try:
            main()
        except SystemExit as end:
            assert bool(end.code) == (command == "collect"), sys.argv
            print(end.code, file=sys.stderr)
"""


@pytest.fixture
def author(tmp_path):
    folder = tmp_path / "private_folder"
    folder.mkdir()
    (folder / "m.py").write_text(MODEL)
    (folder / "k.py").write_text(KIND)
    np.save(folder / "x.npy", np.random.default_rng(0).normal(size=(40, 5)))
    for name, study in STUDIES.items():
        (folder / f"{name}.yaml").write_text(json.dumps(study))
    return folder


def built(folder, name):
    return spinodal.run(folder / f"{name}.yaml", folder / f"{name}.zarr", workers=0, quiet=True)


@pytest.mark.parametrize("name", STUDIES)
def test_a_store_holds_no_path_and_runs_again(name, author):
    store = built(author, name)
    assert "private_folder" not in repr((store.attrs, [c.values for c in store.coords.values()]))
    for file in author.glob("*.py"):
        file.unlink()
    again = spinodal.run(store.attrs["study"], workers=0, quiet=True)
    assert again.equals(store)


def test_a_store_carries_its_model_s_text(author):
    study = json.loads(built(author, "model").attrs["study"])
    assert study["channel"]["file"] == {"name": "m.py", "text": MODEL}


@pytest.mark.slow
def test_looking_runs_nothing_until_the_study_is_given(author, tmp_path):
    built(author, "model")
    built(author, "kind")
    copy = Path(shutil.copytree(author, tmp_path / "copy"))
    env = os.environ | {"TELLTALE": "ran"}

    def python(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=copy, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stderr.decode()

    assert "--study" in python("-c", LOOK)
    assert not (copy / "ran").exists()
    python("-m", "spinodal", "collect", "model.zarr", "--study", "model.yaml")
    python("-m", "spinodal", "plot", "kind.zarr", "--study", "kind.yaml")
    assert all((copy / name).exists() for name in ("ran", "drawn", "model.partial.zarr"))


def test_finite_size_scaling_runs_no_code_of_the_store(tmp_path, monkeypatch):
    study = {"kind": "glm_amp", "prior": "binary", "channel": "sign", "max_iter": 5}
    store = spinodal.run(
        study | {"alpha": [1, 2], "p": [20, 30], "seeds": 2}, workers=0, quiet=True
    )
    foreign = {"file": {"name": "m.py", "text": f"# A colleague's.\n{MODEL}"}, "rule": "gate"}
    store.attrs["study"] = json.dumps(json.loads(store.attrs["study"]) | {"channel": foreign})
    monkeypatch.setenv("TELLTALE", str(tmp_path / "ran"))
    with pytest.raises(spinodal.StudyError, match=r"m.py is code.*Give `theory` or `mse`"):
        spinodal.finite_size_scaling(store)
    assert np.isnan(spinodal.finite_size_scaling(store, mse=0.1).alpha_amp)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("place", ["compressor", "filters"])
def test_a_store_that_names_the_pickle_codec_is_not_unpickled(place, author, tmp_path):
    class Telltale:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    built(author, "kind")
    store = author / "kind.zarr"
    metadata = json.loads((store / ".zmetadata").read_text())["metadata"]
    text, codec = {"id": "vlen-utf8"}, {"id": "pickle"}  # zarr looks only at the first of these
    metadata["y/.zarray"] |= {"dtype": "|O", "fill_value": None, "filters": [text]}
    metadata["y/.zarray"][place] = codec if place == "compressor" else [text, codec]
    (store / "y/.zarray").write_text(json.dumps(metadata["y/.zarray"]))
    (store / "y/0").write_bytes(pickle.dumps(Telltale()))
    next(store.glob("*/.spinodal-seal")).unlink()
    (store / ".zmetadata").write_text(
        json.dumps({"metadata": metadata, "zarr_consolidated_format": 1})
    )
    with pytest.raises(spinodal.StudyError, match=r"y is encoded with 'pickle'"):
        spinodal.open_results(author)
    assert not (tmp_path / "ran").exists()
