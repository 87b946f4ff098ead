# ruff: noqa: RUF012
import subprocess
import sys
from pathlib import Path

SOLVER = Path(__file__).with_name("solver.py")


class Beam:
    variables = {"height": (0.02, 0.2), "plies": (1, 20), "material": ["steel", "alloy"]}
    objectives = {"cost": "min", "stiffness": "max"}
    constraints = ["stress"]  # met when at most 0

    def __call__(self, design):
        Path("beam.in").write_text("{height!r} {plies} {material}".format(**design))
        subprocess.run([sys.executable, SOLVER, "beam.in", "beam.out"], check=True, capture_output=True)
        results = {name: float(value) for name, value in map(str.split, Path("beam.out").read_text().splitlines())}
        return {"cost": results["cost"], "stiffness": results["stiffness"], "stress": results["utilisation"] - 1}
