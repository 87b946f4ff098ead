"""Stands in for your simulator: `python solver.py INPUT OUTPUT` analyses a laminated cantilever, 1 m long."""

import sys
from pathlib import Path

LOAD = 2_000  # N, at the tip
PLY = 0.002  # m
# Young's modulus, density, strength and price for a kilogram.
MATERIALS = {"steel": (200e9, 7850, 250e6, 1.5), "alloy": (69e9, 2700, 160e6, 5.0)}

if __name__ == "__main__":
    height, plies, material = Path(sys.argv[1]).read_text().split()
    height, width = float(height), int(plies) * PLY
    modulus, density, strength, price = MATERIALS[material]
    if height > 40 * width:
        sys.exit("no convergence: the section is too slender")
    inertia = width * height**3 / 12
    results = {
        "cost": price * density * width * height,
        "stiffness": 3 * modulus * inertia / 1000,
        "utilisation": LOAD * height / 2 / inertia / strength,
    }
    Path(sys.argv[2]).write_text("".join(f"{name} {value!r}\n" for name, value in results.items()))
