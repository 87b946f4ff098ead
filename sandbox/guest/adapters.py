"""Adapters for each form of algorithm: a callable class, ask and tell, an optimiser function or a task's function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any, NoReturn

from ..protocol import values
from ..protocol.signature import PROBLEM_NAMES, ROLES, VARIADIC, assign_roles
from .calls import Objective, RejectCallback
from .link import Link


class ContractError(Exception):
    """An algorithm that cannot be called as requested. The message is for the user."""


def run_optimiser(target: Any, func: Objective, role_values: Mapping[str, Any], params: Mapping[str, Any]) -> None:
    """Run the optimiser `target` on `func`, with the hyperparameters `params`.

    `role_values` holds a value for each role in `signature.ROLES`; its llm is None when no model is offered.
    """
    if not inspect.isclass(target):
        _call_target(target, role_values, params, func=func)
        return
    algorithm = _call_target(target, role_values, params)
    if callable(algorithm):
        algorithm(func)
    elif hasattr(algorithm, "ask") and hasattr(algorithm, "tell"):
        _run_ask_tell_loop(algorithm, func, role_values["budget"])
    else:
        raise ContractError(f"{target.__name__} has neither __call__(func), nor ask() and tell(x, f).")


def serve_function(
    function: Callable[..., Any], link: Link, params: Mapping[str, Any], reject_run: RejectCallback
) -> NoReturn:
    """Serve calls of `function` over `link`, with the hyperparameters `params`.

    Each request holds the last return value, and its reply holds the next call's arguments. `reject_run` ends the run
    if a return value cannot be serialised.
    """
    if params:
        parameters = inspect.signature(function).parameters
        _check_hyperparameter_names(
            function,
            params,
            [name for name, parameter in parameters.items() if parameter.default is not parameter.empty],
        )
    call_decoder, result = values.CallDecoder(), b""
    while True:
        args, kwargs = call_decoder.decode_call(link.send_result(result))
        value = function(*args, **params, **kwargs)
        try:
            result = values.encode_value(value)
            if len(result) > values.MAX_BYTES:
                raise values.SerialisationError(f"a value of more than {values.MAX_BYTES >> 20} MB")
        except values.SerialisationError as error:
            reject_run(f"The function returned {error}.")


def _run_ask_tell_loop(algorithm: Any, func: Objective, budget: int) -> None:
    """Run the ask-and-tell loop of `algorithm` on `func`.

    The loop stops after `budget` evaluations, so the run is not flagged as over budget.
    """
    while budget and (x := algorithm.ask()) is not None:
        points = func._convert_points(x)
        if points.ndim < 2:
            algorithm.tell(x, func(points))
            budget -= 1
        elif not len(points):
            return
        elif len(points) > budget:  # `tell` may require a complete generation, so it is not called with a partial one
            func._evaluate_batch(points[:budget])
            return
        else:
            algorithm.tell(x, func._evaluate_batch(points))
            budget -= len(points)


def _call_target(target: Any, role_values: Mapping[str, Any], params: Mapping[str, Any], **fixed: Any) -> Any:
    target_parameters = inspect.signature(target).parameters
    named_parameters, has_var_keyword = (
        _collect_constructor_parameters(target) if inspect.isclass(target) else _split_parameters(target_parameters)
    )
    roles = assign_roles([parameter for name, parameter in target_parameters.items() if name not in fixed], params)
    inherited = [name for name in named_parameters if name in ROLES] + list(PROBLEM_NAMES if has_var_keyword else ())
    roles = {name: ROLES[name] for name in inherited if name not in PROBLEM_NAMES or name not in roles.values()} | roles

    for name in params:
        if name in (*PROBLEM_NAMES, "llm", *fixed) or roles.get(name, "seed") != "seed":
            raise ContractError(f"{name!r} is set by the harness, and is not a hyperparameter of {target.__name__}.")
    _check_hyperparameter_names(
        target, params, [name for name in named_parameters if name not in fixed and roles.get(name, "seed") == "seed"]
    )

    arguments = {name: role_values[role] for name, role in roles.items()} | fixed | dict(params)
    if "llm" in roles and role_values["llm"] is None:
        if named_parameters["llm"].default is Parameter.empty:
            raise ContractError(f"{target.__name__} needs a language model: pass --model.")
        del arguments["llm"]
    positional_names = [
        name for name, parameter in target_parameters.items() if parameter.kind is Parameter.POSITIONAL_ONLY
    ]
    return target(*[arguments.pop(name) for name in positional_names if name in arguments], **arguments)


def _check_hyperparameter_names(target: Any, params: Mapping[str, Any], tunable_names: list[str]) -> None:
    unknown = [name for name in params if name not in tunable_names]
    if unknown and not _split_parameters(inspect.signature(target).parameters)[1]:
        raise ContractError(
            f"{target.__name__} has no hyperparameter {unknown[0]!r}; it has {', '.join(tunable_names) or 'none'}."
        )


def _collect_constructor_parameters(cls: type) -> tuple[dict[str, Parameter], bool]:
    """Return `_split_parameters` for the constructor of `cls`, following `**kwargs` into its base classes."""
    named_parameters: dict[str, Parameter] = {}
    has_var_keyword = False
    for base in cls.__mro__[:-1]:
        if inspect.isfunction(initialiser := vars(base).get("__init__")):
            base_parameters, has_var_keyword = _split_parameters(
                dict(list(inspect.signature(initialiser).parameters.items())[1:])
            )
            named_parameters |= {
                name: parameter for name, parameter in base_parameters.items() if name not in named_parameters
            }
            if not has_var_keyword:
                break
    return named_parameters, has_var_keyword


def _split_parameters(parameters: Mapping[str, Parameter]) -> tuple[dict[str, Parameter], bool]:
    """Return the named entries of `parameters`, and whether they include `**kwargs`."""
    named_parameters = {name: parameter for name, parameter in parameters.items() if parameter.kind not in VARIADIC}
    return named_parameters, any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values())
