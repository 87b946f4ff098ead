"""CPU seconds of `moead-ei` on the built-in Gaussian process and on scikit-learn's, all else being equal.

    python benchmarks/moead_speed.py [--problems zdt1,wfg4] [--matched]

By default, scikit-learn refits from scratch at every step. `--matched` adds two rows that
separate the gain of the arithmetic from that of the warm starts.
"""

import argparse
import time
import warnings

import moocore
import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from threadpoolctl import threadpool_limits

import suites
from baselines import moead_ei


class SklearnProcess:
    """A scikit-learn replacement for `GaussianProcess`, which uses the same warm-start schedule if `scheduled`."""

    def __init__(self, dim, nu, scheduled):
        shape = ConstantKernel(1.0, moead_ei.SIGNAL_BOUNDS) * Matern(np.ones(dim), moead_ei.LENGTH_SCALE_BOUNDS, nu)
        self.kernel, self.scheduled = shape + WhiteKernel(moead_ei.NOISE, moead_ei.NOISE_BOUNDS), scheduled

    def minimise_loss(self, loss, start, bounds):
        options = {"maxiter": self.max_iterations, "ftol": self.tolerance}
        result = minimize(loss, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
        return result.x, result.fun

    def fit(self, X, y):
        kernel = self.model.kernel_ if self.scheduled and self.warm_start else self.kernel
        optimizer = self.minimise_loss if self.scheduled else "fmin_l_bfgs_b"
        self.model = GaussianProcessRegressor(kernel, optimizer=optimizer, normalize_y=True).fit(X, y)

    def predict(self, X, with_noise):
        return self.model.predict(X, return_std=True)


class SklearnMoeadEi(moead_ei.MoeadEi):
    scheduled = False

    def make_models(self, objectives):
        models = super().make_models(objectives)
        models.models = [SklearnProcess(self.dim, self.nu, self.scheduled) for _ in range(objectives)]
        return models


class ScheduledSklearnMoeadEi(SklearnMoeadEi):
    scheduled = True


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", default="zdt1,wfg4")
    parser.add_argument("--budget", type=int, default=400)
    parser.add_argument("--matched", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)  # scikit-learn's, for each length scale at a bound
    threadpool_limits(1)
    variants = [("built-in", moead_ei.MoeadEi, {}), ("scikit-learn", SklearnMoeadEi, {})]
    if arguments.matched:
        variants.append(("built-in, no warm starts", moead_ei.MoeadEi, {"cold_every": 1}))
        variants.append(("scikit-learn, with warm starts", ScheduledSklearnMoeadEi, {}))
    specs = {spec.name: spec for spec in suites.load_suite("synthetic").problems}
    print(f"{'problem':8}{'models':32}{'CPU s':>8}{'ratio':>8}{'hypervolume':>13}")
    for spec in (specs[name] for name in arguments.problems.split(",")):
        problem, seconds = suites.build_instance(spec), {}
        for label, cls, params in variants:
            algorithm = cls(arguments.budget, spec.dim, np.array([problem.lower, problem.upper]), seed=0, **params)
            start = time.process_time()
            front = algorithm(problem)
            seconds[label] = time.process_time() - start
            ratio, hv = seconds[label] / seconds["built-in"], moocore.hypervolume(front.F, ref=spec.measure.reference)
            print(f"{spec.name:8}{label:32}{seconds[label]:8.2f}{ratio:8.1f}{hv:13.4f}", flush=True)


if __name__ == "__main__":
    main()
