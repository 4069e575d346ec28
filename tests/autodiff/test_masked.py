"""Unused elements and singular points."""

import numpy as np
import pytest
from numpy import linalg
from scipy import special

import minigrad as mg
from tests.helpers import close

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's own, as for sqrt(-1)

GAPPY = np.array([[1.0, 2.0], [np.nan, np.inf]])
SINGULAR = np.arange(1.0, 10).reshape(3, 3)
ZEROS, EYE = np.zeros((2, 2)), np.eye(2)
root = mg.Op("root", np.sqrt, lambda g, out, x: g / (2 * out))


@pytest.mark.parametrize(
    ("f", "x", "gradient"),
    [
        (lambda x: np.where(x > 0, np.sqrt(x), 0).sum(), [-1, 0, 4], [0, 0, 0.25]),
        (lambda x: np.where(x > 0, root(x), 0).sum(), [-1, 0, 4], [0, 0, 0.25]),
        (lambda x: np.where(x > 0, 2 * np.sqrt(x) + x, x).sum(), [-1, 0, 4], [1, 1, 1.5]),
        (
            lambda z: np.where(z >= 0, 2 / (2 + 2 * np.exp(-z)), 1 - 1 / (np.exp(z) * 1 + 1)).sum(),
            [-800, 0, 800],
            [0, 0.25, 0],
        ),
        (lambda x: np.log(x)[1], [0, 2], [0, 0.5]),
        (lambda x: np.log(x)[1] + np.log(x).T.reshape(1, 3)[0, 2], [0, 2, 4], [0, 0.5, 0.25]),
        (lambda x: np.log(x).sum(axis=1)[1], [[0, 1], [2, 4]], [[0, 0], [0.5, 0.25]]),
        (lambda x: np.sqrt(x).max(1)[0], [[0, 4], [-1, 9]], [[0, 0.25], [0, 0]]),
        (lambda x: np.log(x).max(), [0, 2], [0, 0.5]),
        (lambda x: np.maximum(np.log(x), -5).sum(), [0, 2], [0, 0.5]),
        (lambda x: np.clip(np.log(x), -5, 5).sum(), [0, 2], [0, 0.5]),
        (lambda w: (GAPPY @ w)[0], [3, 4], [1, 2]),
        (lambda w: (GAPPY * w)[0].sum(), 3, 3),
        (lambda x: mg.softmax(np.log(x))[0, 0], [[1, 1], [0, 0]], [[0.25, -0.25], [0, 0]]),
        (lambda x: np.sqrt(mg.relu(x)), -1, 0),
        (np.linalg.norm, [0, 0], [0, 0]),
        (np.std, [1, 1, 1], [0, 0, 0]),
        (np.std, [0.1, 0.1, 0.1], [0, 0, 0]),
        (lambda x: x**0.0, 0, 0),
        (lambda x: (x ** np.array([0.0, 1.0, 2.0])).sum(), 0, 1),
        (lambda x: 0.0**x, 2, 0),
        (np.prod, [0, 2, 3], [6, 0, 0]),
        (np.prod, [0, 0, 3], [0, 0, 0]),
        (np.max, [3, 3, 1], [0.5, 0.5, 0]),
        (lambda x: np.maximum(x, x), 2, 1),
        (mg.relu, 0, 0),
        (lambda x: mg.softmax(x)[0], [0, 0, -np.inf], [0.25, -0.25, 0]),
        (lambda x: mg.log_softmax(x)[0] + np.sqrt(x + 1)[0], [0, -np.inf], [0.5, 0]),
        (lambda x: np.cumprod(x)[1], [2, 3, np.inf, 5], [3, 2, 0, 0]),
        (lambda x: x[[0, 0, 1]].sum(), [1, 2, 3], [2, 1, 0]),
        (lambda x: np.cumprod(x).sum(), [2, 0, 3, 0], [1, 8, 0, 0]),
        (lambda x: np.cumprod(x)[1], [2, 3, np.inf], [3, 2, 0]),
        (np.prod, [1e-200, 1e-200, 1e200], [1, 1, 0]),
        (lambda x: np.cumsum(np.log(x))[1], [1, 2, 0], [1, 0.5, 0]),
        (lambda x: np.hypot(*x), [0, 0], [0, 0]),
        (np.sinc, 0, 0),
        (lambda x: np.logaddexp(np.logaddexp(*x[:2]), x[2]), [-np.inf, -np.inf, 1], [0, 0, 1]),
        (lambda x: np.logaddexp2(*x), [np.inf, 1], [1, 0]),
        (lambda b: linalg.solve(EYE, np.sqrt(b))[:, 0].sum(), [[1, 0], [1, -1]], [[0.5, 0]] * 2),
        (lambda a: linalg.solve(a, GAPPY.T)[0, 0], EYE, [[-1, -2], [0, 0]]),
        *((lambda a, p=p: linalg.norm(a, p), ZEROS, ZEROS) for p in ("nuc", "fro", 1, 2)),
        (lambda x: np.fmax(*x), [np.nan, 2], [0, 1]),
        (lambda x: np.fmin(*x), [2, 2], [0.5, 0.5]),
        (lambda x: np.nan_to_num(np.sqrt(x)).sum(), [-1, 4], [0, 0.25]),
        (lambda x: np.nansum(np.sqrt(x)), [-1, 4], [0, 0.25]),
        (lambda x: np.median(np.log(x)), [0, 2, 4], [0, 0.5, 0]),
        (lambda x: np.select([x > 0], [np.log(x)]).sum(), [0, 2], [0, 0.5]),
        (lambda x: np.einsum("ij,j", GAPPY, x)[0], [3, 4], [1, 2]),
        (lambda x: np.linspace(*np.sqrt(x), 3)[0], [4, 1], [0.25, 0]),
        (lambda y: special.xlogy(0, y), 0, 0),
        (lambda z: special.xlogy(1, 1 - special.expit(z)), 800, -1),
        (special.log_expit, -800, 1),
        *((lambda x, p=p: linalg.norm(x, p), [0, 0], [0, 0]) for p in (0.5, 1, 3, np.inf, -2)),
        (lambda x: linalg.norm(x, 0.5), [0, -4], [0, -1]),
        (linalg.det, [[1, 2], [2, 4]], [[4, -2], [-2, 1]]),
        (linalg.det, SINGULAR, [[-3, 6, -3], [6, -12, 6], [-3, 6, -3]]),
        (lambda a: linalg.det(a)[0], [EYE, GAPPY, ZEROS], [EYE, ZEROS, ZEROS]),
        (lambda a: linalg.slogdet(a)[1][0], [EYE, ZEROS], [EYE, ZEROS]),
        (lambda a: linalg.inv(a)[0].trace(), [EYE, GAPPY], [-EYE, ZEROS]),
        (lambda b: linalg.solve([EYE, GAPPY], b)[0].sum(), [1, 2], [1, 1]),
        (
            lambda a: linalg.cholesky(np.sqrt(a)).trace(),
            [[1, -1], [1e-40, 1]],
            [[0.25, 0], [-0.5, 0.25]],
        ),
        (lambda a: linalg.eigh(a)[0].sum(), EYE, EYE),
        (lambda a: linalg.norm(a, "nuc"), EYE, EYE),
        # The other two values are equal, and their vectors have no gradient.
        (
            lambda a: linalg.eigh(a)[1][:, 2].sum() ** 2,
            np.diag([1, 1, 2]),
            [[0] * 3, [0] * 3, [2, 2, 0]],
        ),
        (
            lambda a: linalg.svd(a)[0][:, 0].sum() ** 2,
            np.diag([1, 0, 0]),
            [[0] * 3, [2, 0, 0], [2, 0, 0]],
        ),
    ],
)
def test_gradient(f, x, gradient):
    close(mg.grad(f)(np.array(x)), gradient)


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (lambda x: np.cbrt(x) ** 3, 0),
        (lambda x: np.sqrt(x) ** 2, 0),
        (lambda x: np.where(x < 1, np.sqrt(x), 0), -1),
        (lambda x: mg.relu(x) ** 2, np.nan),
        (np.max, np.nan),
        (lambda x: linalg.eigh(x * EYE)[1].sum(), 1),
        (lambda x: linalg.slogdet(x * EYE)[1], 0),
    ],
)
def test_no_gradient_is_invented(f, x):
    assert np.isnan(mg.grad(f)(x))


@pytest.mark.parametrize(
    ("f", "x", "hessian"),
    [
        (lambda w: (3 * w - 6) ** 2, 2, 18),
        (lambda x: np.where(x > 0, np.sqrt(x), 0).sum(), [-1, 0, 4], np.diag([0, 0, -1 / 32])),
        (lambda x: np.where(x > 0, x**1.5, 0).sum(), [0, 4], np.diag([0, 3 / 8])),
        (lambda x: np.where(x > 0, (np.sqrt(x) - 2) ** 2, 0).sum(), [0, 4], np.diag([0, 1 / 8])),
        (np.prod, [0, 0, 3], [[0, 3, 0], [3, 0, 0], [0, 0, 0]]),
        (lambda x: np.cumprod(x).sum(), [0, 0, 3], [[0, 4, 0], [4, 0, 0], [0, 0, 0]]),
        (np.sinc, 0, -(np.pi**2) / 3),
        (lambda w: linalg.norm(w) ** 2, [0, 0], 2 * EYE),
        (lambda w: np.exp(-np.square(linalg.norm(w[None], axis=1) / 2)).sum(), [0, 0], -EYE / 2),
        (lambda w: ((3 * abs(w)) ** 2).sum(), [0, 1], 18 * EYE),
        (lambda w: np.hypot(*w) ** 2, [0, 0], 2 * EYE),
        (lambda w: np.std(w) ** 2, [1, 1], EYE - 0.5),
        (
            lambda x: mg.log_softmax(x)[0],
            [0, 0, -np.inf],
            [[-0.25, 0.25, 0], [0.25, -0.25, 0], [0] * 3],
        ),
        (lambda x: linalg.det(x.reshape(2, 2)), [0] * 4, np.diag([1, -1, -1, 1])[::-1]),
        (lambda x: linalg.det(SINGULAR + x * np.eye(3)), 0, 2 * SINGULAR.trace()),
        (lambda x: linalg.eigvalsh(np.diag([1, 1, 2]) + x * np.eye(3, k=-2))[2], 0, 2),
    ],
)
def test_hessian(f, x, hessian):
    close(mg.hessian(f)(x), hessian)


def test_one_infinite_derivative_spoils_no_other_row_of_a_jacobian():
    close(mg.jacobian(np.sqrt)([0, 4]), [[np.inf, 0], [0, 0.25]])
