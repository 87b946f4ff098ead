"""Metrics: the score of a run, its direction and its scale. A new metric is a module here and a line in `METRICS`.

A new measure also needs an entry in `reports.statistics.measures.MEASURES`.
"""

from __future__ import annotations

from ..tasks import Task
from .aocc import Aocc
from .best_value import BestValue
from .coco_gap import CocoGap
from .hypervolume import Hypervolume
from .metric import Metric, Scale
from .trace import Trace, build_trace, filter_non_dominated

__all__ = ["METRICS", "Metric", "Scale", "Trace", "build_trace", "filter_non_dominated", "get_metric_class"]

METRICS: dict[str, type[Metric]] = {"hypervolume": Hypervolume, "best": BestValue, "aocc": Aocc, "coco": CocoGap}


def get_metric_class(problem: Task) -> type[Metric]:
    return METRICS[problem.measure.metric or ("best" if problem.objectives == 1 else "hypervolume")]
