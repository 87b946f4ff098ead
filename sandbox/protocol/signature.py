"""Rules for the parameters that the harness sets. The loader applies them to source, and the runtime to objects."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from inspect import Parameter

PROBLEM_NAMES = ("budget", "dim", "bounds")
SEED_NAMES = ("seed", "random_seed", "random_state")
COUNT_NAMES = ("n_obj", "n_objectives")
# The role of a parameter with each name.
ROLES = {
    **{name: name for name in (*PROBLEM_NAMES, "llm")},
    **dict.fromkeys(SEED_NAMES, "seed"),
    **dict.fromkeys(COUNT_NAMES, "objectives"),
}
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def assign_roles(parameters: Iterable[Parameter], overridden_names: Collection[str] = ()) -> dict[str, str]:
    """Return the role of each entry of `parameters` that the harness supplies. The others are hyperparameters.

    `parameters` excludes `self`, and an optimiser function's `func`. `overridden_names` are those that the user has
    set.
    """
    named_parameters = {parameter.name: parameter for parameter in parameters if parameter.kind not in VARIADIC}
    roles = {name: ROLES[name] for name in named_parameters if name in ROLES}
    # The contract's order still holds when the names differ, as in (self, max_evals, n_dim).
    for role, (name, parameter) in zip(PROBLEM_NAMES, named_parameters.items(), strict=False):
        if (
            parameter.default is Parameter.empty
            and name not in roles
            and name not in overridden_names
            and role not in named_parameters
        ):
            roles[name] = role
    return roles
