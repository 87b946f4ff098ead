"""A search by GEPA from initial.py. Arguments: the model's URL, and the evaluator's options."""

import json
import sys
from pathlib import Path

import openai
from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

from harness.evaluators import GepaEvaluator


def request_completion(prompt):
    client = openai.OpenAI(base_url=sys.argv[1], api_key="none", max_retries=0)
    messages = [{"role": "user", "content": prompt}]
    return client.chat.completions.create(model="scripted", messages=messages).choices[0].message.content


evaluator = GepaEvaluator(**json.loads(sys.argv[2]))
config = GEPAConfig(
    engine=EngineConfig(max_candidate_proposals=3), reflection=ReflectionConfig(reflection_lm=request_completion)
)
result = optimize_anything(
    Path("initial.py").read_text(), evaluator=evaluator, objective=evaluator.task_prompt, config=config
)
Path("best.py").write_text(result.best_candidate)
