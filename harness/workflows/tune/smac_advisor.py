"""An ask-and-tell adapter for SMAC that uses parameter dictionaries and budget fractions."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ConfigSpace import Categorical, Configuration, ConfigurationSpace, Float, Integer
from smac import MultiFidelityFacade, Scenario
from smac.acquisition.maximizer import RandomSearch
from smac.acquisition.maximizer.helpers import ChallengerList
from smac.main.exceptions import ConfigurationSpaceExhaustedException
from smac.model.random_forest import RandomForest
from smac.random_design import AbstractRandomDesign
from smac.runhistory import TrialInfo, TrialValue

from suites.variables import Variable

from ...candidates.space import Space, count_values, decode_position, encode_position

# SMAC warns about an exhausted space, which the command already reports.
logging.getLogger("smac").setLevel(logging.ERROR)

_MAX_STEP_COUNT = 1_000  # a larger integer range is searched as a continuous range
_SAMPLE_COUNT, _ELITE_COUNT, _ROUND_COUNT = 200, 8, 3


class _Maximiser(RandomSearch):
    """An acquisition maximiser: random sampling, then two rounds of crossover between elites and new samples.

    SMAC's local search iterates over a set of starting points, whose order differs between processes.
    """

    def __init__(self, configurations: ConfigurationSpace, seed: int) -> None:
        super().__init__(configurations, seed=seed)
        self.configurations, self.generator = configurations, np.random.default_rng(seed)

    def maximize(
        self,
        previous_configs: list[Configuration],
        n_points: int | None = None,
        random_design: AbstractRandomDesign | None = None,
    ) -> Iterator[Configuration]:
        if random_design:
            random_design.next_iteration()
        return ChallengerList(self.configurations, lambda: self.rank_challengers(previous_configs), random_design)

    def rank_challengers(self, previous_configs: list[Configuration]) -> list[Configuration]:
        assert self.acquisition_function
        ranked: list[Configuration] = []
        for _ in range(_ROUND_COUNT):
            vectors = np.array(
                [configuration.get_array() for configuration in self.configurations.sample_configuration(_SAMPLE_COUNT)]
            )
            if elites := ranked[:_ELITE_COUNT]:
                parents = self.generator.choice(
                    np.array([configuration.get_array() for configuration in elites]), _SAMPLE_COUNT
                )
                vectors = np.where(self.generator.random(vectors.shape) < 0.6, parents, vectors)
            pool = [*(elites or previous_configs), *(Configuration(self.configurations, vector=row) for row in vectors)]
            ranked = [pool[row] for row in np.argsort(-self.acquisition_function(pool).ravel(), kind="stable")]
        # SMAC treats consecutive duplicates as exhaustion of the space.
        previous_keys = {configuration.get_array().tobytes() for configuration in previous_configs}
        distinct = {configuration.get_array().tobytes(): configuration for configuration in ranked}
        return [configuration for key, configuration in distinct.items() if key not in previous_keys] or ranked


class Advisor:
    """A Hyperband advisor over half and full budgets, with a random-forest model.

    `tell` must receive costs in the order in which `ask` returned the trials.

    SMAC receives only values in [0, 1] and small integers, since it rounds bounds and fails on unusual values.
    """

    def __init__(self, space: Space, trial_count: int, seed: int, scratch_directory: Path) -> None:
        self._space = space
        self._configurations = ConfigurationSpace(seed=seed)
        self._configurations.add([_create_hyperparameter(variable) for variable in space.values()])
        scenario = Scenario(
            self._configurations,
            name="tuning",
            output_directory=scratch_directory,
            deterministic=True,  # every trial uses the same seeds
            n_trials=trial_count,
            min_budget=0.5,
            max_budget=1.0,
            seed=seed,
        )
        self._smac = MultiFidelityFacade(
            scenario,
            intensifier=MultiFidelityFacade.get_intensifier(scenario, eta=2),
            # SMAC's default refits after eight configurations, which is twice in a search of forty trials.
            config_selector=MultiFidelityFacade.get_config_selector(scenario, retrain_after=4),
            acquisition_maximizer=_Maximiser(self._configurations, seed),
            # The facade's default forest, but on one thread, since timed runs use the other cores.
            model=RandomForest(
                self._configurations,
                n_trees=10,
                ratio_features=1.0,
                min_samples_split=2,
                min_samples_leaf=1,
                max_leaf_nodes=4_096,  # scikit-learn allocates them all, and the default million takes 0.15 s a tree
                log_y=True,
                n_jobs=1,
                seed=seed,
            ),
            logging_level=False,
            overwrite=True,
        )
        self._pending_trials: deque[TrialInfo] = deque()

    def ask(self) -> tuple[dict[str, Any], float] | None:
        """Return parameters and a fraction of the full budget, or None if SMAC finds no new configuration."""
        try:
            trial = self._smac.ask()
        except (StopIteration, ConfigurationSpaceExhaustedException):
            return None
        self._pending_trials.append(trial)
        params = {}
        for name, variable in self._space.items():
            sampled_value, step_count = float(trial.config[name]), _count_steps(variable)
            params[name] = decode_position(
                variable, (sampled_value + 0.5) / step_count if step_count else sampled_value
            )
        return params, float(trial.budget or 1.0)

    def tell(self, cost: float) -> None:
        self._smac.tell(self._pending_trials.popleft(), TrialValue(cost), save=False)

    def tell_defaults(self, defaults: Mapping[str, Any], cost: float) -> None:
        """Add `defaults` with their `cost` to the model's training data, if they lie inside the space."""
        values = {}
        for name, variable in self._space.items():
            if name not in defaults or (unit_value := encode_position(variable, defaults[name])) is None:
                return
            values[name] = int(unit_value * step_count) if (step_count := _count_steps(variable)) else unit_value
        trial = TrialInfo(Configuration(self._configurations, values), seed=0, budget=1.0)
        self._smac.tell(trial, TrialValue(cost), save=False)


def _count_steps(variable: Variable) -> int:
    """Return the number of discrete values of `variable` for SMAC, or 0 for a continuous range."""
    count = count_values(variable)
    return int(count) if variable.kind == "choice" or (count <= _MAX_STEP_COUNT and not variable.log) else 0


def _create_hyperparameter(variable: Variable) -> Any:
    step_count = _count_steps(variable)
    if variable.kind == "choice":
        return Categorical(variable.name, range(step_count))
    return Integer(variable.name, (0, step_count - 1)) if step_count else Float(variable.name, (0.0, 1.0))
