"""A candidate's fitness on a suite, and textual feedback for a language model."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from sandbox.protocol.job import Status

from ..candidates import Algorithm
from ..engine.passes import run_pass
from ..engine.session import Session
from ..results.failures import format_traceback
from ..results.scoring import ScoreCalculator
from ..storage.runs import Flag, Run
from .racing import get_stratified_order
from .seeds import add_seed_flags, check_seeds

_HINTS = {
    Flag.DETERMINISTIC: "It evaluates the same points under every seed. Take a `seed` parameter and never fix one.",
    Flag.UNREPEATABLE: "It does not replay under one seed. Draw randomness from `seed`, never from the clock.",
    Flag.OVER_BUDGET: "It called func more often than `budget` allows, and was stopped there.",
    Flag.UNDER_BUDGET: "It returned before it had used its whole budget.",
    Flag.OUT_OF_BOUNDS: "It proposed points outside the bounds; they were clipped.",
    Flag.BLIND: "It evaluates the same points whatever func returns. Let the values steer the search.",
    Flag.PENALISED: "func(x) gave it penalties for infeasible or failed points. func.evaluate(x) gives true values.",
    Flag.OLD_NUMPY: (
        "It uses names that NumPy 2 removed, so it would crash outside the sandbox. "
        "Write np.inf, np.nan, np.float64 and np.prod, not np.Inf, np.NaN, np.float_ and np.product."
    ),
}
_MAX_TRACEBACK_LENGTH = 1_500
_LOWEST_VALID_SCORE = 1e-6


@dataclass(frozen=True)
class Assessment:
    runs: list[Run]
    calculator: ScoreCalculator
    problems: tuple[str, ...] = ()  # all problem names of the suite, if `runs` covers only a subset

    @property
    def algorithm(self) -> Algorithm:
        return self.runs[0].spec.algorithm

    @property
    def is_valid(self) -> bool:
        return all(run.is_ok for run in self.runs)

    @property
    def failures(self) -> list[Run]:
        return [run for run in self.runs if not run.is_ok and run.record.status != Status.SKIPPED]

    @property
    def status(self) -> Status:
        return Status.OK if self.is_valid else self.failures[0].record.status

    @property
    def flags(self) -> tuple[Flag, ...]:
        return tuple(dict.fromkeys(flag for run in self.runs for flag in run.record.flags))

    @property
    def fitness(self) -> float:
        """The mean fitness over problems and repeats, or 0 if any run failed."""
        return fmean(map(self.calculator.compute_fitness, self.runs)) if self.is_valid else 0.0

    @property
    def score(self) -> float:
        """The fitness for a search loop that scores failures as 0. A valid candidate always scores above 0."""
        return max(self.fitness, _LOWEST_VALID_SCORE) if self.is_valid else 0.0

    @property
    def details(self) -> dict[str, Any]:
        """The status, flags and statistics as built-in types, for an external search loop's records."""
        flags = tuple(map(str, self.flags))
        return {"status": str(self.status), "flags": flags, "fitness_sd": self.fitness_sd, "wall_s": self.wall_s}

    @property
    def fitness_sd(self) -> float:
        """The standard deviation, across repeats, of the mean fitness on the suite."""
        repeats = {run.spec.repeat for run in self.runs} if self.is_valid else set()
        return _compute_standard_deviation(
            [
                fmean(self.calculator.compute_fitness(run) for run in self.runs if run.spec.repeat == repeat)
                for repeat in repeats
            ]
        )

    @property
    def wall_s(self) -> float:
        """The mean wall-clock time of the executed runs, in seconds."""
        return fmean([run.record.wall_s for run in self.runs if run.record.wall_s is not None] or [0.0])

    @property
    def feedback(self) -> str:
        """The feedback text for the model.

        Problems are identified only by number and size, because a name would let the model hard-code the optimum.
        """
        if self.is_valid:
            lines = [
                f"Fitness {self.fitness:.4f} ± {self.fitness_sd:.4f}, higher is better; {self.wall_s:.2g} s a run."
            ]
        else:
            lines = ["It failed, so it ranks below every candidate that works.", _describe_failure(self.failures[0])]
        if self.runs[0].record.loaded:
            for number, name in enumerate(
                self.problems or dict.fromkeys(run.spec.problem.name for run in self.runs), 1
            ):
                if runs := [run for run in self.runs if run.spec.problem.name == name]:
                    lines.append(
                        f"Problem {number}{_describe_shape(runs[0])}: {_describe_result(runs, self.calculator)}"
                    )
        return "\n".join([*lines, *(_HINTS[flag] for flag in self.flags if flag in _HINTS)])


def assess_algorithm(
    session: Session, algorithm: Algorithm, disguise: str | None, calculator: ScoreCalculator
) -> Assessment:
    """Run `algorithm` on the full suite and perform the seed checks. Thread-safe."""
    # One failure determines the fitness. Fast failures add useful feedback, but a second timeout does not.
    runs = run_pass(session.engine, session.plan.build_specs(algorithm, disguise=disguise), until_timeout=True)
    check = check_seeds(session.engine, runs) if all(run.is_ok for run in runs) else None
    return Assessment(add_seed_flags(runs, check), calculator)


def assess_subset(
    session: Session, algorithm: Algorithm, disguise: str | None, calculator: ScoreCalculator, count: int
) -> Assessment:
    """Assess `algorithm` on the first `count` runs of `assess_algorithm`.

    The runs are ordered so that any prefix is representative of the suite.
    """
    specs = session.plan.build_specs(algorithm, disguise=disguise)
    runs = run_pass(session.engine, [specs[index] for index in get_stratified_order(specs)[:count]], until_timeout=True)
    return Assessment(runs, calculator, tuple(problem.name for problem in session.suite.problems))


def _describe_failure(run: Run) -> str:
    record, trace = run.record, format_traceback(run)[-_MAX_TRACEBACK_LENGTH:].rstrip()
    progress = f" after {record.evaluations} of {limit} evaluations" if (limit := run.spec.evaluation_limit) else ""
    return f"Status {record.status}{progress if record.loaded else ' while loading'}: {record.error}\n{trace}".rstrip()


def _describe_shape(run: Run) -> str:
    counts = run.spec.problem.get_sizes()
    parts = [f"{count} {noun}{'s' if count > 1 else ''}" for noun, count in counts.items() if count]
    return f" ({', '.join(parts)})" if parts else ""


def _describe_result(runs: list[Run], calculator: ScoreCalculator) -> str:
    if failed_run := next((run for run in runs if not run.is_ok), None):
        return f"{failed_run.record.status}: {failed_run.record.error:.200}"
    problem = runs[0].spec.problem
    if not problem.has_point_log:
        scores = [calculator.get_metric(run.spec).compute_columns(run.record.trace)["best"] for run in runs]
        direction = "higher" if any(problem.measure.maximise) else "lower"
        return f"score {fmean(scores):.5g} ± {_compute_standard_deviation(scores):.2g}, {direction} is better"
    values, evaluation_count = (
        list(map(calculator.compute_fitness, runs)),
        sum(run.record.evaluations for run in runs) or 1,
    )
    parts = [f"fitness {fmean(values):.4f} ± {_compute_standard_deviation(values):.4f}"]
    if problem.get_sizes().get("constraint"):
        parts.append(f"{sum(run.record.feasible for run in runs) / evaluation_count:.0%} of its points were feasible")
    if failure_count := sum(run.record.failed_evaluations for run in runs):
        parts.append(f"{failure_count} of {evaluation_count} evaluations failed")
    return "; ".join(parts)


def _compute_standard_deviation(values: list[float]) -> float:
    return stdev(values) if len(values) > 1 else 0.0
