"""Searches by OpenEvolve from initial.py. Arguments: the model's URL, and evaluator options by search name."""

import asyncio
import json
import sys
from pathlib import Path

from openevolve import OpenEvolve
from openevolve.config import Config, LLMModelConfig

from harness.evaluators import OpenEvolveEvaluator


def run_search(url, name, options):
    Path(f"{name}.py").write_text(
        f"from harness.evaluators import OpenEvolveEvaluator\nevaluate = OpenEvolveEvaluator(**{options!r})\n"
    )
    evaluator = OpenEvolveEvaluator(**options)
    config = Config(diff_based_evolution=False, checkpoint_interval=100)
    config.llm.api_base = url
    model = LLMModelConfig(name="scripted", api_base=url, api_key="none", retries=0, retry_delay=0, timeout=60)
    config.llm.models = config.llm.evaluator_models = [model]
    config.prompt.system_message = evaluator.task_prompt
    config.evaluator.timeout, config.evaluator.parallel_evaluations = evaluator.longest_s, 2
    config.evolution_trace.enabled = config.evolution_trace.include_code = True
    config.evolution_trace.output_path = f"{name}.jsonl"
    config.evolution_trace.buffer_size = 1
    best = asyncio.run(OpenEvolve("initial.py", f"{name}.py", config, name).run(iterations=4))
    Path("best.py").write_text(best.code)


if __name__ == "__main__":
    for name, options in json.loads(sys.argv[2]).items():
        run_search(sys.argv[1], name, options)
