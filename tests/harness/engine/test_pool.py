import sys

import psutil
import pytest

import sandbox
from harness.candidates import load_algorithm
from harness.config.options import Options
from harness.engine.session import Session

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or bool(sandbox.probe_backend("native")), reason="needs `native`"
)


def test_workers_have_one_preloader_which_is_replaced_if_it_dies_and_ends_with_them(tmp_path):
    def find_preloaders():
        return [
            process
            for process in set(psutil.Process().children()) - existing_children
            if "jail.preloader" in process.cmdline()
        ]

    def run_algorithm(name):
        futures = [session.engine.submit_run(spec) for spec in session.plan.build_specs(load_algorithm(name))]
        assert {future.result().status for future in futures} == {"ok"}

    existing_children = set(psutil.Process().children())
    options = {"problems": "zdt1", "budget": 12, "repeats": 4, "jobs": 4, "sandbox": "native", "store": tmp_path / "s"}
    with Session(Options.from_keywords(options)) as session:
        run_algorithm("random")
        (first,) = find_preloaders()
        first.kill()
        run_algorithm("nsga2")
        (second,) = find_preloaders()
    assert second != first and not second.is_running()
