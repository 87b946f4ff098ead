import re

import pytest

import harness

PROGRAM = """
import numpy as np

class Probe{name}:
    def __init__(self, budget, dim, bounds, seed=None, level={level}):
        self.budget, self.dim, self.level, self.rng = budget, dim, level, np.random.default_rng({seed})

    def __call__(self, func):
        for _ in range(self.budget):
            func({point})
"""


class ReplyScript:
    """Scripted model replies. On undisguised ZDT1, a program with a lower `level` is fitter."""

    @staticmethod
    def parse_number(call):
        return int(re.search(r"This is candidate (\d+)", call.prompt)[1])

    @staticmethod
    def build_program(
        name="", level=0.2, seed="seed", point="[1e-9 * self.rng.random()] + [self.level] * (self.dim - 1)"
    ):
        return PROGRAM.format(name=name, level=level, seed=seed, point=point)

    def build_reply(self, *arguments, space="", **settings):
        code = self.build_program(*arguments, **settings)
        return f"# Description: A probe.\n# Code:\n```python{code}```\n# Space:\n{space}"

    @staticmethod
    def compute_level(number):
        return 0.5 * (number * 37 % 107) / 107

    def __call__(self, call):
        """Return a reply to `call` with a distinct level. One reply in seven crashes; one in eleven has no code."""
        number = self.parse_number(call)
        if number % 11 == 5:
            return "I would rather not."
        return (
            self.build_reply(number, point="1 / 0")
            if number % 7 == 3
            else self.build_reply(number, self.compute_level(number))
        )


@pytest.fixture
def reply_script():
    return ReplyScript()


@pytest.fixture
def run_evolve(tmp_path):
    def run_search(server, **options):
        small_options = {"problems": "zdt1", "budget": 2, "repeats": 1, "trials": 0, "finalists": 1, "jobs": 2}
        isolation_options = {"disguise": False, "store": tmp_path / "store.sqlite"}
        return harness.evolve(**small_options | isolation_options | server.options | options)

    return run_search
