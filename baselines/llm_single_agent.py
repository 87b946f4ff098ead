"""The single-agent baseline for `llm-multi-agent`: the same context, with one model call per step."""

from collections.abc import Mapping

import numpy as np

from .agents import prompts as llm_prompts
from .agents.loop import LlmAgent
from .agents.prompts import PromptContext

SPACE = {"initial": (2, 10), "history": (10, 60), "recent": (2, 10)}


class LlmSingleAgent(LlmAgent):
    """An agent with an implicit strategy, which reports no criterion weights."""

    def propose_point(
        self, context: PromptContext, last_weights: Mapping[str, float]
    ) -> tuple[np.ndarray, Mapping[str, float]]:
        return self.request_point(llm_prompts.build_single_agent_prompt(context)), {}
