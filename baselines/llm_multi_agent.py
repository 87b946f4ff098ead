"""Two agents as the optimiser, after "Multi-Agent LLMs for Adaptive Acquisition in Bayesian Optimization"."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from .agents import prompts as llm_prompts
from .agents.loop import LlmAgent
from .agents.prompts import PromptContext
from .agents.replies import Strategy, create_strategy_class

SPACE = {"initial": (2, 10), "history": (10, 60), "recent": (2, 10)}


class LlmMultiAgent(LlmAgent):
    """An optimiser in which a strategy agent weights the criteria and a generation agent proposes a point."""

    def propose_point(
        self, context: PromptContext, last_weights: Mapping[str, float]
    ) -> tuple[np.ndarray, Mapping[str, float]]:
        weights = self.request_reply(
            llm_prompts.build_strategy_prompt(context, last_weights), self._strategy_class
        ).normalise_weights()
        return self.request_point(llm_prompts.build_generation_prompt(context, weights)), weights

    @cached_property
    def _strategy_class(self) -> type[Strategy]:
        return create_strategy_class(self.criteria)
