"""Random-forest surrogates: the mean over the trees, with their standard deviation as the uncertainty."""

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor


def forest_predictions(
    X: np.ndarray,
    F: np.ndarray,
    candidates: np.ndarray,
    rng: np.random.Generator,
    trees: int,
    features: float | str,
    min_leaf: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit one forest per column of `F`; return the (q, m) means and standard deviations at `candidates`.

    `features` is the fraction of variables tried at each split, or "sqrt". The trees and the bootstrap match
    `RandomForestRegressor`, which on a hundred points spends most of its time on cloning and validation.
    """
    count, objectives = F.shape
    X, candidates = np.asfortranarray(X, dtype=np.float32), np.ascontiguousarray(candidates, dtype=np.float32)
    tree = DecisionTreeRegressor(
        max_features=features if isinstance(features, str) else float(features),  # an integer would be a count
        min_samples_leaf=min_leaf,
        random_state=np.random.RandomState(rng.integers(2**32)),
    )
    bootstraps = rng.multinomial(count, np.full(count, 1 / count), size=(objectives, trees)).astype(float)
    predictions = np.empty((trees, len(candidates), objectives))
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for objective, y in enumerate(np.ascontiguousarray(F.T)):
            for index, sample_counts in enumerate(bootstraps[objective]):
                tree.fit(X, y, sample_weight=sample_counts, check_input=False)
                predictions[index, :, objective] = tree.tree_.predict(candidates).ravel()
    return predictions.mean(axis=0), predictions.std(axis=0)
