"""The `tune` workflow: a hyperparameter search, then a comparison with the defaults on held-out seeds."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import reports
from sandbox.protocol.params import encode_params

from ...candidates import Algorithm, apply_params, load_algorithm
from ...candidates.defaults import rewrite_defaults
from ...candidates.loading import AlgorithmName
from ...candidates.space import Space, parse_space, read_space
from ...checks.calibration import create_calibrated_calculator
from ...config.progress import show_progress
from ...config.searches import TuneOptions
from ...engine.session import Session
from ...errors import UsageError
from ...results.comparison import Comparison, prepare_output_directory
from ...results.provenance import format_algorithm_argument
from ...results.ranking import AlgorithmRuns
from ...results.scoring import ScoreCalculator
from ...storage.runs import Run
from ..benchmark import run_benchmark
from .search import TuningSearch, TuningTrial, tune_algorithm

if TYPE_CHECKING:
    import pandas as pd

_OUTPUT_FILES = ("params.json", "trials.csv", "effect.csv", "tuned.py")


@dataclass(frozen=True)
class Tuning:
    algorithm: Algorithm
    search: TuningSearch
    comparison: Comparison | None = None  # tuned against default on fresh seeds; None after a `failure`
    variants: Sequence[AlgorithmRuns] = ()  # the runs of `comparison`: tuned first, unless the defaults won
    calculator: ScoreCalculator | None = None

    @property
    def passes_validation(self) -> bool:
        """True if every validation run with the recommended values finished on the full suite."""
        return bool(self.variants) and all(run.is_ok for run in self.variants[0].runs)

    @property
    def params(self) -> dict[str, Any]:
        """The recommended hyperparameters, for the `params` argument of `run` or `gate`."""
        return {**self.algorithm.params, **self.search.params}

    @property
    def failure(self) -> Run | None:
        """A failed run if the smoke run or every full-budget trial failed, otherwise None."""
        if not self.search.smoke_run.is_ok:
            return self.search.smoke_run
        return self.search.best_trial.failure

    @property
    def trials(self) -> pd.DataFrame:
        """One row per trial, in the order of submission. The first row is the defaults."""
        import pandas as pd

        return pd.DataFrame(
            {
                "trial": index,
                "budget": trial.budget,
                "runs": len(trial.runs),
                "fitness": trial.fitness,
                "status": trial.failure.record.status if trial.failure else "ok",
                "error": trial.failure.record.error if trial.failure else "",
                "params": json.dumps(encode_params(trial.params)),
            }
            for index, trial in enumerate(self.search.trials)
        )

    @property
    def effect(self) -> pd.DataFrame:
        """One row with the default and tuned scores and their test. Empty if no trial beat the default score."""
        import pandas as pd

        from .effect import COLUMNS, tabulate_effect

        if len(self.variants) < 2 or not (self.comparison and self.calculator):
            return pd.DataFrame(columns=COLUMNS)
        analysis = self.comparison.analysis
        assert isinstance(analysis, reports.Analysis)
        tuned, default = (variant.algorithm.label for variant in self.variants)
        check, _ = analysis.recommendation.get_check(tuned, default)
        return tabulate_effect(
            self.variants, self.calculator, analysis.head_to_head.compare_quality(tuned, default), check
        )

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the parameters, trials, tuned source and report to `out`. Return the path of params.json."""
        import pandas as pd

        from reports.io.spreadsheet import to_csv
        from reports.results import Results

        output_directory = prepare_output_directory(out, _OUTPUT_FILES)
        files = {
            "params.json": f"{json.dumps(encode_params(self.params), indent=2)}\n".encode(),
            "trials.csv": to_csv(self.trials),
            "effect.csv": to_csv(self.effect),
        }
        tuned = rewrite_defaults(self.algorithm, self.params) if (sources := self.algorithm.sources) else ""
        if len(sources) > 1:
            sources[self.algorithm.program.filename] = tuned
            files |= {f"tuned/{name}": text.encode() for name, text in sources.items()}
        elif sources:
            files["tuned.py"] = tuned.encode()
        (self.comparison or Comparison(Results(pd.DataFrame()))).save(output_directory, workflow="tuning", files=files)
        return output_directory / "params.json"


def tune(
    algorithm: AlgorithmName,
    *,
    space: str | dict[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **options: Any,
) -> Tuning:
    """Tune `algorithm` with multi-fidelity SMAC. `space` replaces the file's SPACE; `params` are held fixed."""
    settings = TuneOptions.from_keywords(options)
    trial_count = settings.trials
    with show_progress(progress) as display, Session(settings, display) as session:
        [loaded] = apply_params(
            [load_algorithm(algorithm, function_names=session.suite.interface.function_names)], session.options.params
        )
        session.plan.validate_algorithms([loaded])
        search_space = _choose_space(loaded, space)
        if out is not None:
            tuned_path = prepare_output_directory(out, _OUTPUT_FILES) / "tuned.py"
            if loaded.path and tuned_path.exists() and tuned_path.samefile(loaded.path):
                raise UsageError(f"--out would overwrite the input file {loaded.path}. Choose another directory.")
        disguise_key = session.plan.get_disguise_key([loaded.identity])
        calculator = create_calibrated_calculator(session)
        search = tune_algorithm(
            session, loaded, search_space, calculator, trial_count, disguise_key, _TrialCounter(session, trial_count)
        )
        tuning = Tuning(loaded, search)
        if tuning.failure:
            return tuning
        tuned = replace(loaded, label=f"{loaded.label} (tuned)", params=tuning.params)
        default = replace(loaded, label=f"{loaded.label} (default)")
        command = ["tune", format_algorithm_argument(loaded), *(["--space", str(space)] if space else [])]
        variants = [tuned, default] if search.params else [default]
        validation = run_benchmark(session, variants, command, disguise_key, stream="validation")
        tuning = replace(
            tuning, comparison=validation.comparison, variants=validation.algorithm_runs, calculator=calculator
        )
    if out is not None:
        tuning.save(out)
    return tuning


def _choose_space(algorithm: Algorithm, space: str | dict[str, Any] | None) -> Space:
    if algorithm.load_error:
        return {}  # the smoke run reports the load error
    declared_space = read_space(algorithm.source) if space is None else parse_space(str(space))
    if declared_space is None:
        names = algorithm.constructor.hyperparameters
        if not names and not algorithm.constructor.accepts_any_keyword:
            raise UsageError(f"{algorithm.label} declares no SPACE, and has no hyperparameter to tune.")
        example = f'{{"{names[0] if names else "NAME"}": (LOW, HIGH)}}'
        raise UsageError(f"{algorithm.label} declares no SPACE. Add one, or pass --space '{example}'.")
    if not (tunable_space := {name: values for name, values in declared_space.items() if name not in algorithm.params}):
        raise UsageError("--param fixes every hyperparameter in the space, so none remains to be tuned.")
    return tunable_space


class _TrialCounter:
    def __init__(self, session: Session, total: int) -> None:
        self._progress, self._total, self._done_count, self._start_time = session.progress, total, 0, time.monotonic()

    def __call__(self, trial: TuningTrial) -> None:
        self._done_count += 1
        remaining_s = (time.monotonic() - self._start_time) / self._done_count * (self._total - self._done_count)
        self._progress.report_progress("trials", self._done_count, self._total, remaining_s)
