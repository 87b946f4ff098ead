"""(2+2) searches by LLaMEA in its loky workers. Arguments: the model's URL, and evaluator options by search name."""

import json
import sys
from pathlib import Path

import openai
from llamea import LLM, LLaMEA

from harness.evaluators import LlameaEvaluator


class BaseUrlClient(LLM):
    """LLM client with a base URL, which LLaMEA's OpenAI client does not accept."""

    def query(self, session):
        client = openai.OpenAI(base_url=self.base_url, api_key="none", max_retries=0)
        return client.chat.completions.create(model=self.model, messages=session).choices[0].message.content


for name, options in json.loads(sys.argv[2]).items():
    evaluator = LlameaEvaluator(**options)
    search = LLaMEA(
        evaluator,
        BaseUrlClient("none", "scripted", sys.argv[1]),
        task_prompt=evaluator.task_prompt,
        example_prompt="",
        eval_timeout=evaluator.longest_s,
        n_parents=2,
        n_offspring=2,
        budget=6,
        experiment_name=name,
    )
    Path("best.py").write_text(search.run().code)
