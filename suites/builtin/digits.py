"""Tuning a support-vector classifier of scikit-learn's 1,797 handwritten digits."""

from __future__ import annotations

import warnings

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler
from sklearn.svm import SVC

from ..tasks import OptimisationTask, Problem

_SCALERS = (MinMaxScaler, StandardScaler, Normalizer)
_KERNELS = ("linear", "poly", "rbf", "sigmoid")
# Integer settings are rounded down, so each value has an equal fraction of its range.
_RANGES = {
    "scaler": (0, len(_SCALERS)),
    "components": (2, 49),
    "kernel": (0, len(_KERNELS)),
    "log10 C": (-3, 3),
    "log10 gamma": (-4, 1),
    "degree": (2, 6),
    "coef0": (-1, 1),
}
_LOWER, _UPPER = np.array(list(_RANGES.values()), dtype=float).T
_SOLVER_STEPS = 2_000  # for each pair of classes; a few settings would otherwise take minutes


def build_classifier(x: np.ndarray) -> Pipeline:
    scaler, components, kernel, _, _, degree, _ = np.minimum(np.floor(x), _UPPER - 1).astype(int).tolist()
    svc = SVC(
        kernel=_KERNELS[kernel], C=10 ** x[3], gamma=10 ** x[4], degree=degree, coef0=x[6], max_iter=_SOLVER_STEPS
    )
    return make_pipeline(_SCALERS[scaler](), PCA(components, svd_solver="covariance_eigh"), svc)


def build_problem(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    images, labels = load_digits(return_X_y=True)
    folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(images, labels))

    def compute_error_rate(x: np.ndarray) -> float:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return float(np.mean(cross_val_predict(build_classifier(x), images, labels, cv=folds) != labels))

    return Problem(_LOWER, _UPPER, compute_error_rate)
