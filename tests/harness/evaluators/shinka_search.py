"""A search by ShinkaEvolve from initial.py. Arguments: the model's URL, and the evaluator's options."""

import json
import sys
from pathlib import Path

from shinka.core import EvolutionConfig, ShinkaEvolveRunner
from shinka.database import DatabaseConfig
from shinka.launch import LocalJobConfig

from harness.evaluators import ShinkaEvaluator

options = json.loads(sys.argv[2])
Path("evaluate.py").write_text(
    f"from harness.evaluators import ShinkaEvaluator\nShinkaEvaluator(**{options!r}).main()\n"
)
evaluator = ShinkaEvaluator(**options)
config = EvolutionConfig(
    task_sys_msg=evaluator.task_prompt,
    use_text_feedback=True,
    llm_models=[f"local/scripted@{sys.argv[1]}"],
    llm_dynamic_selection=None,
    embedding_model=None,
    meta_rec_interval=None,
    patch_types=["full"],
    patch_type_probs=[1.0],
    num_generations=3,
    results_dir="search",
)
ShinkaEvolveRunner(
    config,
    LocalJobConfig(time=evaluator.job_time),
    DatabaseConfig(num_islands=1),
    verbose=False,
    max_evaluation_jobs=1,
    max_proposal_jobs=1,
).run()
