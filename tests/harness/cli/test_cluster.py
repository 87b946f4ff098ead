import json
import socket
import subprocess
import sys
import threading
import time

import pytest
from candidates import SPEND_BUDGET, build_candidate_source
from scripted_model import ScriptedModel

import harness
from harness import Options
from harness.candidates import load_from_source
from harness.engine.passes import run_pass
from harness.engine.session import Session
from harness.results.scoring import ScoreCalculator

OPTIONS = {"suite": "quick", "problems": "re21,re37", "budget": 30, "repeats": 8}
SLOW_CANDIDATE = load_from_source(build_candidate_source(f"time.sleep(0.1)\n{SPEND_BUDGET}", "import time"), "slow")
LLM_CANDIDATE = load_from_source(
    build_candidate_source("for _ in range(budget): func([float(self.llm('x?'))] * dim)", parameters="llm"), "asking"
)


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on the loopback interface."""
    scheduler_file = tmp_path / "scheduler.json"

    def start_dask(*arguments):
        argv = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", scheduler_file, "--host", "127.0.0.1"]
        dashboard_options = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        return subprocess.Popen([*argv, *dashboard_options], cwd=tmp_path, stderr=subprocess.DEVNULL)

    processes = [start_dask("scheduler", "--port", "0")]
    try:
        while not scheduler_file.exists() or not scheduler_file.read_text().rstrip().endswith("}"):
            assert processes[0].poll() is None
            time.sleep(0.05)
        processes += [start_dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        yield json.loads(scheduler_file.read_text())["address"], processes[1:], processes[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_results_and_survives_losing_a_worker(cluster, tmp_path):
    from distributed import Client

    address, workers, _ = cluster
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=100)
    finished = threading.Semaphore(5)

    def kill_worker(run):
        if not finished.acquire(blocking=False):
            workers[0].kill()

    with Session(
        Options.from_keywords({**OPTIONS, "cluster": address, "store": tmp_path / "cluster.sqlite"})
    ) as session:
        remote = run_pass(session.engine, session.plan.build_specs(SLOW_CANDIDATE), kill_worker)
        calculator = ScoreCalculator(session.store)
    with ScriptedModel(lambda request: "0.25") as model:
        options = {"cluster": address, "budget": 2, "repeats": 1, **model.options}
        llm_runs = harness.run(LLM_CANDIDATE, baselines="none", problems="re37", **options).runs
    assert llm_runs["status"].tolist() == ["ok"] and llm_runs["tokens"][0] > 0
    local = harness.run(SLOW_CANDIDATE, baselines="none", store=tmp_path / "local.sqlite", **OPTIONS).runs
    assert workers[0].wait() == -9
    assert [
        (calculator.get_metric(run.spec).compute_volume(run.record.trace), run.record.sandbox) for run in remote
    ] == [(hv, "native") for hv in local["hv"]]


def test_the_loss_of_every_worker_and_then_the_scheduler_is_reported(cluster, start_command, write_file):
    address, workers, scheduler = cluster
    write_file("slow.py", SLOW_CANDIDATE.source)
    process = start_command("run", "slow.py", "--cluster", address, "--problems", "re21", "--repeats", 500)
    while "left" not in (line := process.stderr.readline()):
        assert line
    for worker in workers:
        worker.kill()
    while "no workers left" not in (line := process.stderr.readline()):
        assert line
    scheduler.kill()
    stderr_text = process.stderr.read()
    assert process.wait() == 3 and "failed or was restarted" in stderr_text and "Traceback" not in stderr_text


def test_an_unreachable_scheduler_raises_harness_fault(monkeypatch):
    monkeypatch.setattr("harness.engine.cluster._CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        with pytest.raises(harness.HarnessFault, match="Cannot reach the Dask scheduler"):
            harness.run("random", cluster=f"tcp://127.0.0.1:{closed_socket.getsockname()[1]}")
