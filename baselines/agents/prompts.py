"""Prompt builders for the agents. Points are in the unit cube, and no prompt identifies the problem."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .criteria import DEFINITIONS


@dataclass(frozen=True)
class PromptContext:
    """The run state from which one step's prompts are built."""

    X: np.ndarray  # (n, dim)
    y: np.ndarray  # (n,)
    remaining: int
    max_rows: int  # the maximum number of evaluations to list
    criteria: tuple[str, ...]
    centres: np.ndarray  # (k, dim)
    recent: Sequence[Mapping[str, float]]  # the criteria of the latest proposals, as they were when proposed
    uniform_means: Mapping[str, float]  # the current mean criteria of a uniformly sampled point


def build_strategy_prompt(context: PromptContext, last_weights: Mapping[str, float]) -> str:
    equal_weights = dict.fromkeys(context.criteria, 1 / len(context.criteria))
    weight_fields = ", ".join(f'"{name}": <weight>' for name in context.criteria)
    return _join_paragraphs(
        _build_prefix(context),
        "You are the strategy agent of a black-box optimiser. Another agent will choose the next point; "
        "you decide what it should aim for.",
        _format_recent_behaviour(context),
        f"Your last weights: {_format_weights(last_weights)}."
        if last_weights
        else f"Equal weights would be: {_format_weights(equal_weights)}.",
        "Weigh the criteria for the next point, given the progress and the evaluations left. "
        "Weights are at least 0 and sum to 1.",
        _format_reply_instruction(weight_fields),
    )


def build_generation_prompt(context: PromptContext, weights: Mapping[str, float]) -> str:
    return _join_paragraphs(
        _build_prefix(context),
        "You are the generation agent of a black-box optimiser. Another agent has set the strategy; "
        "you choose the point that carries it out.",
        f"Weights for this step: {_format_weights(weights)}.",
        "Propose one new point that scores high on the weighted sum of the criteria and may lower the best value.",
        _format_point_instruction(context),
    )


def build_single_agent_prompt(context: PromptContext) -> str:
    return _join_paragraphs(
        _build_prefix(context),
        "You are a black-box optimiser. You both decide on the strategy and choose the next point.",
        _format_recent_behaviour(context),
        "Decide how to balance the criteria, given the progress and the evaluations left. "
        "Then propose one new point that strikes this balance and may lower the best value.",
        _format_point_instruction(context),
    )


def build_retry_prompt(prompt: str, error_text: str) -> str:
    return _join_paragraphs(
        prompt, f"Your last reply could not be used. {error_text}. Reply again, with the JSON object only."
    )


def _build_prefix(context: PromptContext) -> str:
    """Return the prompt prefix for `context`.

    The prefix grows at its end, so a server's prefix cache serves both agents and the next step.
    """
    task = f"The task is to minimise an unknown function on [0, 1]^{context.X.shape[1]}."
    return _join_paragraphs(task, _format_definitions(context), _format_history(context))


def _format_history(context: PromptContext) -> str:
    X, y = context.X, context.y
    # Above `max_rows` evaluations, fill half of the rows with the best and the rest with the most recent.
    best_indices = np.argsort(y, kind="stable")[: (context.max_rows + 1) // 2].tolist()
    listed_indices = sorted(list(dict.fromkeys([*best_indices, *range(len(y) - 1, -1, -1)]))[: context.max_rows])
    selection = "" if len(listed_indices) == len(y) else f" (the best and the latest {len(listed_indices)} of {len(y)})"
    return "\n".join(
        [
            f"Evaluations so far{selection}, as number: point -> value:",
            *(f"{index + 1}: {_format_point(X[index], 5)} -> {y[index]:.8g}" for index in listed_indices),
            f"The best is number {best_indices[0] + 1}. Evaluations left: {context.remaining}.",
        ]
    )


def _format_definitions(context: PromptContext) -> str:
    lines = ["Criteria of a new point, each from 0 to 1 (distances are Euclidean, over the cube's diagonal):"]
    lines += [f"- {name}: {DEFINITIONS[name]}." for name in context.criteria]
    if "representativeness" in context.criteria:
        lines.append(f"The cluster centres: {', '.join(_format_point(centre, 2) for centre in context.centres)}.")
    return "\n".join(lines)


def _format_recent_behaviour(context: PromptContext) -> str:
    y, recent = context.y, context.recent
    if not recent:
        return "Recent behaviour: none yet; the points so far are a space-filling design."
    lines = [
        f"Recent behaviour, over the last {len(recent)} of the proposed points:",
        f"- The best value went from {y[: -len(recent)].min():.8g} to {y.min():.8g}.",
        f"- Evaluations since it last fell: {len(y) - 1 - y.argmin()}.",
    ]
    for name in context.criteria:
        values = ", ".join(f"{step[name]:.2f}" for step in recent)
        lines.append(
            f"- {name}, oldest first: {values} (a random point would score {context.uniform_means[name]:.2f})."
        )
    return "\n".join(lines)


def _format_point_instruction(context: PromptContext) -> str:
    return _format_reply_instruction(f'"point": [<{context.X.shape[1]} numbers, each from 0 to 1>]')


def _format_reply_instruction(fields: str) -> str:
    return f'Reply with one JSON object and nothing else: {{"reason": "<one short sentence>", {fields}}}'


def _format_weights(weights: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {weight:.3f}" for name, weight in weights.items())


def _format_point(coordinates: np.ndarray, decimals: int) -> str:
    return str(coordinates.round(decimals).tolist())


def _join_paragraphs(*parts: str) -> str:
    return "\n\n".join(parts)
