"""Loading of algorithms as programs for the sandbox. Source code is read and parsed here, never executed."""

from .algorithm import Algorithm, LoadError, Role, load_from_source
from .loading import apply_params, load_algorithm, load_algorithms, load_baselines

__all__ = [
    "Algorithm",
    "LoadError",
    "Role",
    "apply_params",
    "load_algorithm",
    "load_algorithms",
    "load_baselines",
    "load_from_source",
]
