"""Size limits of one report, which a planner can check before it starts any run."""

MAX_RUNS, MAX_ALGORITHMS, MAX_PROBLEMS = 200_000, 2_000, 1_000
