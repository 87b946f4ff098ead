"""Run controllers: the trusted side of a run, for each kind of task. A controller records a run without scoring it."""

from __future__ import annotations

import random

import numpy as np

import suites

from ...digests import derive_seed
from ...storage.revisions import remove_random_revision_parts
from ...storage.runs import Purpose, RunSpec
from ..messages import Relay, RunRequest
from .base import RunController
from .heuristic import HeuristicController
from .optimiser import OptimiserController

__all__ = ["RunController", "create_controller"]


def derive_problem_seed(spec: RunSpec) -> int:
    """Return the seed of the problem's global random generators in the run `spec`.

    The algorithm knows its own seed, but not the problem.
    """
    return derive_seed(spec.seed, suites.hash_definition(remove_random_revision_parts(spec.problem)), spec.disguise)


def create_controller(request: RunRequest, relay: Relay) -> RunController:
    spec = request.spec
    seed = derive_problem_seed(spec)
    random.seed(seed)
    np.random.seed(seed)
    instance = suites.build_instance(spec.problem, spec.repeat, spec.disguise)
    if isinstance(instance, suites.HeuristicInstance):
        return HeuristicController(request, relay, instance)
    assert isinstance(spec.problem, suites.OptimisationTask)
    # With strong noise, reusing the original samples would reproduce the original points despite permuted values.
    noise_stream = "other noise" if spec.purpose == Purpose.MISLEAD else "noise"
    return OptimiserController(request, relay, spec.problem, instance, noise_seed=derive_seed(seed, noise_stream))
