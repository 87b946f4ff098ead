"""The abstract base class of metrics."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ..tasks import Task
from .trace import Trace


class Scale(NamedTuple):
    """The ideal and reference value of each minimised objective. Both transform with it, so units cancel."""

    ideal: tuple[float, ...]
    reference: tuple[float, ...]


@dataclass(frozen=True)
class Metric(ABC):
    """A scoring rule for the runs on one problem."""

    stored_name: ClassVar[str]  # identifies it in the keys of stored curves and tunings, so it never changes

    problem: Task
    scale: Scale

    @abstractmethod
    def compute_columns(self, trace: Trace) -> dict[str, float]:
        """Return the scores of `trace`, by column name in runs.csv."""

    @abstractmethod
    def compute_curve(self, trace: Trace, evaluations: int) -> np.ndarray:
        """Return a row of (evaluation, value) for each improvement in `trace`, a run of `evaluations` points."""

    @abstractmethod
    def get_measure(self, trace: Trace) -> str:
        """Return the name of the measure that ranks runs, as in the column `measure` of runs.csv."""

    @abstractmethod
    def compute_fitness(self, trace: Trace) -> float:
        """Return the fitness of `trace`: from 0 to about 1, higher is better, and comparable across problems."""

    def compute_front(self, trace: Trace) -> np.ndarray:
        """Return the non-dominated points of `trace` for plotting. The result is empty for one objective."""
        return trace.values[:0]
