"""A project with a kind, a model and a data file of the user's own."""

import json
import textwrap

import numpy as np

GATE = {"kind": "glm_theory", "prior": "binary", "channel": {"file": "gate.py", "rule": "gate"}}
KIND = """
    import dataclasses, enum, typing
    from pathlib import Path
    import numpy as np
    from spinodal.extend import Kind, Options, Part, Variable, status

    HERE = Path(__file__).parent

    @dataclasses.dataclass(frozen=True)
    class Gain:
        value: float = 2.0

    class Pair(typing.NamedTuple):
        first: int = 1

    class Mode(enum.Enum):
        ONE = 1

    class Parameters(Options):
        x: float

    def solve(point):
        table = np.loadtxt(HERE / "table.txt")
        powers = [point.x**n for n in range(3)]
        scaled = sorted(powers, key=lambda v: -v)[0] * Gain().value * Pair().first * Mode.ONE.value
        return {"y": scaled * table, "status": f"o{'k':>1}"}

    KIND = Kind("own", "A test.", Parameters, (Part("all", solve, (Variable("y", "y"), status())),))
"""


def write_project(root):
    root.mkdir()
    (root / "own.py").write_text(textwrap.dedent(KIND))
    (root / "table.txt").write_text("3")
    (root / "own.yaml").write_text("kind: {file: own.py, object: KIND}\nx: [1, 2]\n")
    (root / "gate.py").write_text("def gate(z):\n    return z > 0\n")
    np.save(root / "inputs.npy", np.random.default_rng(0).normal(size=(40, 5)))
    (root / "gate.yaml").write_text(json.dumps(GATE))
    erm = "kind: glm_erm\nchannel: sign\nloss: square\nridge: 1\nalpha: 2\n"
    (root / "erm.yaml").write_text(erm + "inputs: {path: inputs.npy}\n")
