"""Tests that library code works in the sandbox, is seeded, and has its import time excluded from the run's time."""

import contextlib
import importlib.util

import pytest

import sandbox
from sandbox import environment

needs_torch = pytest.mark.skipif(not importlib.util.find_spec("botorch"), reason="needs the torch extra")
SCIKIT = ("scipy.stats.qmc", "scipy.optimize", "sklearn.ensemble.RandomForestRegressor")
TORCH = ("torch", "botorch.models", "botorch.fit", "botorch.optim", "gpytorch.mlls")

DRAWS = """
    import random, secrets, uuid
    from scipy.stats import qmc, norm
    draws = [
        random.random(), np.random.rand(), np.random.default_rng().random(), np.random.default_rng().random(),
        np.random.RandomState().rand(), np.random.Generator(np.random.SFC64()).random(), random.Random().random(),
        random.SystemRandom().random(), secrets.randbits(40), uuid.uuid4().int % 2**40, int.from_bytes(os.urandom(5)),
        qmc.Sobol(1).random(1)[0, 0], qmc.LatinHypercube(1).random(1)[0, 0], norm.rvs(), AT_IMPORT,
    ]
    random.seed(None), np.random.seed(None)
    for draw in (*draws, random.random(), np.random.rand()):
        func([draw, 0, 0])
    print(hash("text"), *{"a", "b", "c", "d"})
"""


def draw_random_values(run_algorithm, seed, imports=SCIKIT):
    result = run_algorithm(DRAWS, top="AT_IMPORT = np.random.default_rng().random()", seed=seed, imports=imports)
    assert result.error == ""
    return [point[0] for point in result.points], result.output


def test_every_source_of_entropy_follows_the_seed(run_algorithm, run_native_algorithm):
    first, other = draw_random_values(run_algorithm, 1), draw_random_values(run_algorithm, 2)
    assert first == draw_random_values(run_native_algorithm, 1)
    assert all(a != b for a, b in zip(first[0], other[0], strict=True))
    assert first[0][2] != first[0][3]


def test_replay_does_not_depend_on_what_was_preloaded(worker_module, run_native_algorithm):
    with contextlib.closing(sandbox.open_backend("native")) as new_backend:
        assert draw_random_values(
            lambda *args, **options: worker_module.run_algorithm(new_backend, *args, **options), 1, imports=()
        ) == draw_random_values(run_native_algorithm, 1)


def test_scipy_and_scikit_learn_with_n_jobs(run_algorithm):
    body = """
        import joblib, threadpoolctl
        from scipy.optimize import minimize
        from sklearn.ensemble import RandomForestRegressor
        from sklearn.model_selection import cross_val_score
        x = np.random.rand(12, 3)
        for n_jobs in (-1, 4):
            cross_val_score(RandomForestRegressor(3, n_jobs=n_jobs), x, x.sum(1), cv=2, n_jobs=n_jobs)
        assert joblib.Parallel(n_jobs=2)(joblib.delayed(abs)(-i) for i in range(3)) == [0, 1, 2]
        print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})
        print(minimize(lambda x: func(x)[0] ** 2, np.ones(3)).fun < 1e-8)
    """
    result = run_algorithm(body, imports=SCIKIT, budget=200)
    assert (result.error, result.output) == ("", "{1}\nTrue\n")


def test_files_plots_and_asyncio(run_algorithm):
    body = """
        import asyncio, shutil, tempfile
        import matplotlib.pyplot as plt
        np.save("points", np.eye(3))
        assert np.load("points.npy", mmap_mode="r").sum() == 3
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
            file.write(b"x")
            shutil.copyfile("points.npy", "copy.npy")
            os.rename("copy.npy", f"{folder}/moved.npy")
        plt.plot([1, 2]), plt.title("$x^2$"), plt.savefig("plot.png"), plt.show()
        asyncio.run(asyncio.sleep(0.001))
        print(sorted(os.listdir()))
    """
    result = run_algorithm(body, imports=["matplotlib.pyplot"])
    assert (result.error, result.output) == ("", "['plot.png', 'points.npy']\n")


def test_pymoo_without_a_seed_follows_the_runs(run_native_algorithm):
    body = """
        from pymoo.algorithms.moo.nsga2 import NSGA2
        from pymoo.optimize import minimize
        from pymoo.problems.functional import FunctionalProblem
        minimize(FunctionalProblem(3, [lambda x: func(x)[0], np.prod], xl=-1, xu=1), NSGA2(5), ("n_gen", 3))
    """
    imports = ["pymoo.algorithms.moo.nsga2", "pymoo.optimize", "pymoo.problems.functional"]
    first, repeated, other = (run_native_algorithm(body, imports=imports, seed=seed).points for seed in (1, 1, 2))
    assert len(first) == 15
    assert first == repeated != other


@needs_torch
@pytest.mark.timeout(1800)  # may have to build the torch image
def test_botorch_and_tensors(run_algorithm):
    body = """
        import torch
        from botorch.acquisition import LogExpectedImprovement
        from botorch.fit import fit_gpytorch_mll
        from botorch.models import SingleTaskGP
        from botorch.optim import optimize_acqf
        from gpytorch.mlls import ExactMarginalLogLikelihood
        x = torch.rand(6, 3, dtype=torch.double)
        y = torch.tensor([[func(row)[0]] for row in x])
        model = SingleTaskGP(x, y)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        box = torch.tensor([[0.0] * 3, [1.0] * 3], dtype=torch.double)
        best, _ = optimize_acqf(LogExpectedImprovement(model, y.max()), box, 1, 2, 16)
        func(best.requires_grad_()), func(list(best[0]))
        torch.optim.Adam([best]).step()
        print(torch.get_num_threads())
    """
    result = run_algorithm(body, imports=TORCH)
    assert (result.error, len(result.points)) == ("", 8)
    assert result.output.endswith("1\n")


@needs_torch
def test_torch_is_seeded_whether_preloaded_or_imported_late(run_native_algorithm):
    body = (
        "import torch; func(torch.rand(3)); torch.seed(); func(torch.rand(3)); func(np.random.default_rng().random(3))"
    )
    preloaded_points, other = (run_native_algorithm(body, imports=TORCH, seed=seed).points for seed in (1, 2))
    assert run_native_algorithm(body, seed=1).points == preloaded_points
    assert all(a != b for a, b in zip(preloaded_points, other, strict=True))


def test_only_named_libraries_are_preloaded(run_algorithm):
    body = "print('sklearn.ensemble' in sys.modules)"
    assert run_algorithm(body, imports=SCIKIT).output == "True\n"
    result_without_imports = run_algorithm(body)
    assert result_without_imports.output == "False\n"
    assert result_without_imports.peak_rss_mb < 60


def test_preloading_takes_no_text_from_a_candidate():
    names = ("numpy.my_secret", "numpy.f2py.__main__", "scipy._lib", "scipy.linalg.inv", "this", "numpy./etc", "pip")
    assert environment.select_preloads(names) == ("numpy", "scipy", "scipy.linalg")
