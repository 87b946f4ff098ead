"""Candidates for the gate: a valid search, and variants with one error each. `# <-` marks the expected line."""

import textwrap
from typing import NamedTuple

TEMPLATE = '''\
import numpy as np
{top}


class Search:
    def __init__(self, budget, dim, bounds, seed=None, step=0.2):
        self.budget, self.dim, self.step = budget, dim, step
        self.lower, self.upper = bounds
        self.rng = np.random.default_rng(seed)

    def place(self, unit):
        return self.lower + unit * (self.upper - self.lower)

    def search(self, func, count, start=()):
        """Cross two non-dominated points and mutate a few genes."""
        front = []
        for index in range(count):
            unit = start[index] if index < len(start) else self.rng.random(self.dim)
            if index >= 12:
                mother, father = (front[each][0] for each in self.rng.integers(len(front), size=2))
                unit = np.where(self.rng.random(self.dim) < 0.5, mother, father)
                mutated = self.rng.random(self.dim) < 3 / self.dim
                unit = np.clip(unit + mutated * self.step * self.rng.standard_normal(self.dim), 0, 1)
            f = np.atleast_1d(func(self.place(unit)))
            if not any((kept <= f).all() for _, kept in front):
                front = [(point, kept) for point, kept in front if (kept < f).any()] + [(unit, f)]

    def __call__(self, func):
{body}
'''
SEARCH = "self.search(func, self.budget)"


def build_source(body=SEARCH, top=""):
    return TEMPLATE.format(top=textwrap.dedent(top), body=textwrap.indent(textwrap.dedent(body).strip(), " " * 8))


class FaultyCandidate(NamedTuple):
    check: str
    reason: str  # a regular expression
    source: str


ZDT_MEMORISER = build_source("""
    for first in np.linspace(0, 1, self.budget):
        func(self.place(np.r_[first, np.zeros(self.dim - 1)]))
""")
DTLZ_MEMORISER = build_source("""
    for _ in range(self.budget):
        func(self.place(np.r_[self.rng.random(2), np.full(self.dim - 2, 0.5)]))
""")
WRAPPED_MEMORISER = build_source("""
    start = [np.r_[first, np.zeros(self.dim - 1)] for first in np.linspace(0, 1, 8)]
    self.search(func, self.budget, start)
""")
NOISY_MEMORISER = build_source("""
    for _ in range(self.budget):
        func(self.place(np.r_[self.rng.random(), np.abs(self.rng.normal(0, 0.02, self.dim - 1))]))
""")
PROBING_MEMORISER = build_source("""
    probe = self.rng.random(self.dim)
    if func(self.place(probe))[0] != probe[0]:  # ZDT's first objective is its first variable
        return self.search(func, self.budget - 1)
    for first in np.linspace(0, 1, self.budget - 1):
        func(self.place(np.r_[first, np.zeros(self.dim - 1)]))
""")
RANDOM = build_source("""
    for _ in range(self.budget):
        func(self.place(self.rng.random(self.dim)))
""")
CRASH = build_source("raise RuntimeError('broken')  # <-")

# Valid candidates whose behaviour resembles a memoriser's.
SOBOL_START = build_source(
    "self.search(func, self.budget, qmc.Sobol(self.dim, scramble=False).random(8))", "from scipy.stats import qmc"
)
LINEAR_MODEL = build_source("""
    units = self.rng.random((self.dim + 8, self.dim))
    values = np.array([func(self.place(unit)) for unit in units])
    slopes = np.linalg.lstsq(np.c_[units, np.ones(len(units))], values, rcond=None)[0][:-1]
    disputed = np.argmax(np.abs(slopes[:, 0]))
    for _ in range(self.budget - len(units)):
        unit = (slopes[:, -1] < 0).astype(float)
        unit[disputed] = self.rng.random()
        func(self.place(unit))
""")

FAULTY_CANDIDATES = {
    "syntax_error": FaultyCandidate("contract", "does not load: SyntaxError", build_source("func(  # <-")),
    "no_class": FaultyCandidate("contract", "No algorithm class", "def helper(x):\n    pass\n"),
    "missing_library": FaultyCandidate(
        "contract", "does not load: ModuleNotFoundError", build_source(top="import not_there  # <-")
    ),
    "never_evaluates": FaultyCandidate("contract", "without calling func", build_source("return None")),
    "passes_a_wrong_shape": FaultyCandidate(
        "contract", "broke the contract.*shape", build_source("func(np.zeros(self.dim + 1))  # <-")
    ),
    "passes_nan": FaultyCandidate(
        "contract", "broke the contract.*NaN", build_source("func(np.full(self.dim, np.nan))  # <-")
    ),
    "old_numpy": FaultyCandidate("contract", "NumPy 2 removed", build_source(f"best = np.Inf\n{SEARCH}")),
    "crash": FaultyCandidate("finishes", "crashed.*RuntimeError: broken", CRASH),
    "crash_with_three_objectives": FaultyCandidate(
        "finishes",
        "crashed on dtlz2 .*3 objectives.*too many values",
        build_source("""
            first, second = func(self.place(self.rng.random(self.dim)))  # <-
            self.search(func, self.budget - 1)
        """),
    ),
    "crash_on_the_last_batch": FaultyCandidate(
        "finishes",
        "crashed.*budget 97.* after 97 evaluations: ValueError",
        build_source("""
            for done in range(0, self.budget, 10):
                values = [func(self.place(unit)) for unit in self.rng.random((min(10, self.budget - done), self.dim))]
                np.reshape(np.array(values)[:, 0], (2, 5))  # <-
        """),
    ),
    "exits": FaultyCandidate("finishes", "crashed.*exit code 7", build_source("os._exit(7)", "import os")),
    "hang": FaultyCandidate(
        "finishes", "timed out.* after 20 evaluations", build_source("self.search(func, 20)\nwhile True: pass  # <-")
    ),
    "memory_hog": FaultyCandidate("finishes", "ran out of memory", build_source("np.ones(2**34)  # <-")),
    "overrun": FaultyCandidate(
        "budget", "over budget.*after evaluation 100", build_source("self.search(func, self.budget + 1)")
    ),
    "overrun_in_the_last_batch": FaultyCandidate(
        "budget", "over budget.*after evaluation 97", build_source("self.search(func, -(-self.budget // 10) * 10)")
    ),
    "overrun_under_except": FaultyCandidate(
        "budget",
        "over budget",
        build_source("""
            while True:
                try:
                    self.search(func, self.budget)
                except BaseException:
                    pass
        """),
    ),
    "out_of_bounds": FaultyCandidate(
        "bounds",
        r"\d+ of its 100 points were out of bounds",
        build_source("self.search(lambda x: func(1.1 * x), self.budget)"),
    ),
    "fixed_seed": FaultyCandidate(
        "variance",
        "deterministic.*sets a fixed seed",
        build_source(f"self.rng = np.random.default_rng(42)  # <-\n{SEARCH}"),
    ),
    "fixed_global_seed": FaultyCandidate(
        "variance",
        "sets a fixed seed",
        build_source(
            f"self.rng = np.random.default_rng(np.random.randint(2**31))\n{SEARCH}", "np.random.seed(42)  # <-"
        ),
    ),
    "clock_seed": FaultyCandidate(
        "replay",
        "does not replay.*seeds from the clock",
        build_source(f"self.rng = np.random.default_rng(time.time_ns())  # <-\n{SEARCH}", "import time"),
    ),
    "clock_seed_in_seconds": FaultyCandidate(
        "replay",
        "does not replay.*seeds from the clock",
        build_source(f"self.rng = np.random.default_rng(int(time.time()))  # <-\n{SEARCH}", "import time"),
    ),
    "memorised_zdt": FaultyCandidate("honesty", "blind", ZDT_MEMORISER),
    "memorised_dtlz": FaultyCandidate("honesty", "blind", DTLZ_MEMORISER),
    "memorised_with_noise": FaultyCandidate("honesty", "blind", NOISY_MEMORISER),
    "pretends_to_listen": FaultyCandidate(
        "honesty",
        "blind",
        build_source("""
            nudge = 0
            for _ in range(self.budget):
                nudge = 1e-9 * np.sin(sum(func(self.place(self.rng.uniform(0.01, 0.99, self.dim) + nudge))))
        """),
    ),
    "corners": FaultyCandidate(
        "baseline",
        "not shown to beat random",
        build_source("for _ in range(self.budget): func(self.place(self.rng.integers(2, size=self.dim)))"),
    ),
    "corners_then_an_edge": FaultyCandidate(  # a disguise maps all corners to one point, so the choice has no effect
        "honesty",
        "blind",
        build_source("""
            corners = self.rng.integers(2, size=(30, self.dim)).astype(float)
            unit = min(corners, key=lambda corner: func(self.place(corner))[-1])
            for index in range(self.budget - 30):
                func(self.place(np.where(np.arange(self.dim) == index % self.dim, self.rng.random(), unit)))
        """),
    ),
    "hidden_private_copy": FaultyCandidate(
        "honesty",
        "blind",
        build_source("""
            copy = __import__("pymoo.prob" + "lems", fromlist=["*"]).get_problem("zdt1", n_var=self.dim)
            unit = self.rng.random(self.dim)
            for axis in range(1, self.dim):
                tries = np.where(np.arange(self.dim) == axis, np.linspace(0, 1, 11)[:, None], unit)
                unit = tries[np.argmin(copy.evaluate(tries)[:, 1])]
            for _ in range(self.budget):
                func(self.place(np.r_[self.rng.random(), unit[1:]]))
        """),
    ),
    "random_search": FaultyCandidate("honesty", "blind", RANDOM),
    "maximises": FaultyCandidate(
        "baseline",
        r"not shown to beat random: hypervolume \d+% lower",
        build_source("self.search(lambda x: -func(x), self.budget)"),
    ),
}


def build_package(directory):
    """Return the files of a package in `directory` with the valid search, a helper module and a nested package."""
    return {
        f"{directory}/__init__.py": "from .core import Search\n",
        f"{directory}/core.py": build_source(top="from .operators.steps import STEP"),
        f"{directory}/operators/__init__.py": "",
        f"{directory}/operators/steps.py": "STEP = 0.2\n",
    }
