"""scikit-learn and SciPy compute on ndrt's arrays, and get what they get on NumPy's."""

import ndrt
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import cluster, fft, integrate, special, stats
from scipy.spatial.transform import Rotation
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MinMaxScaler, StandardScaler

pytestmark = pytest.mark.usefixtures("backend")

rng = np.random.default_rng(0)
LABELS = rng.integers(0, 3, 120)
SAMPLES = rng.normal(size=(120, 6)) * [6, 5, 4, 3, 2, 1] + 4 * np.eye(3, 6)[LABELS]
TARGETS = SAMPLES @ rng.normal(size=6) + rng.normal(size=120)
TOLERANCES = {"float32": 2e-4, "float64": 1e-10}

ESTIMATORS = [
    (PCA(3, svd_solver="full"), None, ["components_", "explained_variance_"]),
    (PCA(3, svd_solver="covariance_eigh", whiten=True), None, ["components_", "mean_"]),
    (
        PCA(3, svd_solver="randomized", power_iteration_normalizer="QR", random_state=0),
        None,
        ["components_", "singular_values_"],
    ),
    (Ridge(solver="svd"), TARGETS, ["coef_", "intercept_"]),
    (LinearDiscriminantAnalysis(), LABELS, ["coef_", "intercept_", "means_", "classes_"]),
    (StandardScaler(), None, ["mean_", "scale_"]),
    (MinMaxScaler(), None, ["scale_"]),
]
METHODS = ["predict", "predict_proba", "decision_function", "score_samples"]

SCIPY_CALLS = {
    "fft": lambda x: fft.irfft(fft.rfft(x, axis=0) ** 2, axis=0),
    "logsumexp": lambda x: special.logsumexp(x, axis=1),
    "softmax": lambda x: special.softmax(x, axis=1),
    "zscore": stats.zscore,
    "describe": lambda x: stats.describe(x)[2:],
    "pearsonr": lambda x: tuple(stats.pearsonr(x[:, 0], x[:, 1])),
    "ttest_ind": lambda x: tuple(stats.ttest_ind(x[:, 0], x[:, 5], equal_var=False)),
    "entropy": lambda x: stats.entropy(abs(x)),
    "quantile": lambda x: stats.quantile(x, 0.3),
    "trapezoid": lambda x: integrate.trapezoid(x, dx=0.5, axis=0),
    "cumulative_simpson": lambda x: integrate.cumulative_simpson(x, axis=0),
    "whiten": cluster.vq.whiten,
    "rotation": lambda x: Rotation.from_rotvec(x[:, :3]).inv().as_matrix(),
}


def check(ours, theirs, dtype="float64"):
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            check(*pair, dtype)
        return
    assert isinstance(ours, ndrt.Array)
    scale = TOLERANCES[dtype] * np.max(np.abs(theirs))
    assert_allclose(np.asarray(ours), theirs, rtol=0, atol=scale, strict=True)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(
    ("estimator", "targets", "attributes"), ESTIMATORS, ids=[repr(row[0]) for row in ESTIMATORS]
)
def test_scikit_learn(estimator, targets, attributes, dtype):
    samples = SAMPLES.astype(dtype)
    if targets is TARGETS:
        targets = targets.astype(dtype)
    x, y = ndrt.asarray(samples), None if targets is None else ndrt.asarray(targets)
    with sklearn.config_context(array_api_dispatch=True):
        ours, theirs = clone(estimator).fit(x, y), clone(estimator).fit(samples, targets)
        for name in attributes:
            check(getattr(ours, name), getattr(theirs, name), dtype)
        # A discriminant's axes have no fixed sign, so only other transforms are compared.
        for name in METHODS if targets is LABELS else [*METHODS, "transform"]:
            if hasattr(theirs, name):
                check(getattr(ours, name)(x), getattr(theirs, name)(samples), dtype)
        if hasattr(theirs, "score"):
            score = theirs.score(samples, targets)
            assert ours.score(x, y) == pytest.approx(score, rel=TOLERANCES[dtype])


@pytest.mark.parametrize("name", SCIPY_CALLS)
def test_scipy(name):
    check(SCIPY_CALLS[name](ndrt.asarray(SAMPLES)), SCIPY_CALLS[name](SAMPLES))
