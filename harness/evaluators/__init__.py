"""The sandbox and fitness of `harness evolve`, for third-party search frameworks. No framework is imported."""

from .evaluator import Evaluator, SearchStopped
from .for_gepa import GepaEvaluator
from .for_llamea import LlameaEvaluator
from .for_openevolve import OpenEvolveEvaluator, evaluate
from .for_shinka import ShinkaEvaluator

__all__ = [
    "Evaluator",
    "GepaEvaluator",
    "LlameaEvaluator",
    "OpenEvolveEvaluator",
    "SearchStopped",
    "ShinkaEvaluator",
    "evaluate",
]
