"""What NumPy's functions refuse, what they keep, and what they cost."""

import tracemalloc

import mpmath
import numpy as np
import pytest

import minigrad as mg
from minigrad import Tensor
from tests.helpers import close, leaf, run_python

A = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: np.pad(t, 1, "linear_ramp"), "mode='linear_ramp'"),
        (lambda t: np.pad(t, 1, "reflect", reflect_type="odd"), "reflect_type"),
        (lambda t: np.ravel(t, "K"), "order='K'"),
        (lambda t: np.sum(t, 0, None, np.empty(4)), "too many positional"),
        (lambda t: np.divide(1, t + 1, out=np.zeros((3, 4)), where=t > 0), r"np\.where\(mask"),
        (lambda t: np.add(t, t, casting="no"), "casting="),
        (lambda t: np.sum(t, dtype=int), "dtype"),
        (lambda t: np.mean(t, dtype=int), "dtype"),
        (lambda t: np.var(t, dtype=int), "dtype"),
        (lambda t: np.add.reduceat(t, [0, 2]), "mg.Op"),
        (lambda t: np.linalg.eigvals(t[:, :3]), "mg.Op"),
        (np.fft.fft, "mg.Op"),
        (lambda t: np.ones(3).dot(t), "X @ w"),
        (lambda t: np.sum([t[0, 0], t[1, 1]]), "np.stack"),
        (lambda t: np.r_[t, t], "np.hstack"),
    ],
)
def test_what_is_not_recorded_is_refused_only_if_a_gradient_would_be_lost(call, message):
    with pytest.raises(TypeError, match=message):
        call(leaf(A))
    close(call(Tensor(A)), call(A))
    with mg.no_grad():
        close(call(leaf(A)), call(A))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.sum(dim=0), "dim"),
        (lambda t: t.reshape(4, 3, size=2), "size"),
        (lambda t: t.exp(base=2), "base"),
        (lambda t: t.sort(), r"np\.sort\(t\)"),
        (lambda t: np.nan_to_num(t, copy=False), "in place"),
        (lambda t: np.exp(A, out=t.detach()), "cannot write"),
        (lambda t: t.astype(complex), "real numbers"),
        (lambda t: np.einsum("i,i", t, t), "does not fit"),
        (lambda t: np.einsum("ii", t), "differ in length"),
        (lambda t: np.tensordot(t, t[:1], (0, 0)), "do not match"),
        (lambda t: np.split(t, 2), "array_split"),
        (lambda t: np.stack([t, t.T]), "must be the same"),
        (lambda t: np.average(t, 0, [1, -1, 0]), "add up to zero"),
        (lambda t: np.take(t, [0.5]), "cast"),
        (lambda t: np.linalg.norm(t, 3), "no norm"),
        (lambda t: np.linalg.cholesky(t), "square"),
        (lambda t: np.linalg.svd(t[:1]).Vh.sum().backward(), "full_matrices=False"),
        (lambda t: np.hypot(t[:, :1], t[:, 0]), "every row"),
        (lambda t: t[:, :1] % t[:, 0], "every row"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises((TypeError, ValueError, ZeroDivisionError), match=message):
        call(leaf(A))


@pytest.mark.parametrize(
    "call",
    [
        *(np.shape, np.argmax, np.argsort, np.zeros_like, np.isfinite, np.floor, np.round, np.sign),
        *(np.count_nonzero, np.flatnonzero, np.linalg.matrix_rank, np.imag),
        lambda t: np.allclose(t, A),
        lambda t: np.searchsorted(t[0], 1.5),
        lambda t: np.full_like(t, 2),
        lambda t: t // 2,
    ],
)
def test_functions_with_no_gradient_just_work(call):
    found = call(leaf(A))
    assert not getattr(found, "requires_grad", False)
    np.testing.assert_array_equal(found, call(A))


@pytest.mark.parametrize(
    "call",
    [
        lambda t: np.clip(t, None, 3),
        lambda t: np.cumsum(t > 2),
        lambda t: np.diff(t > 2),
        *(np.cumprod, np.median, np.std, np.linalg.norm, np.sort, np.linalg.pinv),
        lambda t: np.gradient(t, axis=0),
        lambda t: np.pad(t, 1, "mean"),
    ],
)
def test_integer_tensors_act_as_integer_arrays(call):
    found, expected = call(Tensor(A, dtype=int)), call(A.astype(int))
    assert found.dtype == expected.dtype
    close(np.asarray(found, float), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda t, n: np.take(t, n),
        lambda t, n: np.take_along_axis(t, n[:, None], 1),
        lambda t, n: t[n[:1].reshape(()) :],
        lambda t, n: np.repeat(t, n, 0),
        lambda t, n: np.roll(t, n[:2], (0, 1)),
        lambda t, n: np.tile(t, n),
        lambda t, n: np.pad(t, n[:2]),
        lambda t, n: np.split(t, n[:2], 1)[1],
        lambda t, n: np.average(t, 0, n),
        lambda t, n: np.einsum("ij,i", t, n),
        lambda t, n: np.cross(t.T, n),
        lambda t, n: np.linspace(t, n[:, None], 3),
        lambda t, n: np.sum(t, where=n[:, None] > 1),
    ],
)
def test_a_later_write_to_an_argument_changes_no_gradient(call):
    t, numbers = leaf(A), np.array([1, 2, 1])
    expected = mg.grad(lambda t: np.sin(call(t, numbers)).sum())(A)
    loss = np.sin(call(t, numbers)).sum()
    numbers[:] = 0
    loss.backward()
    close(t.grad, expected)


def test_partition_is_numpys_own_arrangement(rng):
    x = rng.normal(size=2000)
    close(np.partition(leaf(x), 700), np.partition(x, 700))


def test_partition_sends_each_gradient_to_the_element_that_was_moved(rng):
    x = rng.normal(size=2000)
    close(mg.grad(lambda t: np.partition(t, 700) @ np.partition(x, 700))(x), x)


@pytest.mark.parametrize("add", [np.logaddexp, np.logaddexp2])
@pytest.mark.parametrize("x", [np.float32(-1e9), np.float32(1e5), -1e18, -np.inf, np.inf])
def test_equal_log_probabilities_of_any_size_share_equally(add, x):
    close(mg.grad(add, (0, 1))(x, x), [0.5, 0.5])


@pytest.mark.parametrize("reduce", [mg.logsumexp, np.logaddexp.reduce])
def test_a_hidden_markov_model_with_states_that_no_path_has_reached(reduce, rng):
    moves = np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]])
    with np.errstate(divide="ignore"):
        log_start, log_moves = np.log([1, 0, 0]), np.log(moves)

    def in_logarithms(scores):
        forward = log_start + scores[0]
        for row in scores[1:]:
            forward = reduce(forward[:, None] + log_moves, 0) + row
        return reduce(forward, 0)

    def in_probabilities(scores):
        forward = np.exp(scores[0]) * [1, 0, 0]
        for row in scores[1:]:
            forward = forward @ moves * np.exp(row)
        return np.log(forward.sum())

    scores = rng.normal(size=(4, 3))
    for derivative in (mg.grad, mg.hessian):
        close(derivative(in_logarithms)(scores), derivative(in_probabilities)(scores))


def test_an_infinite_term_takes_the_whole_gradient_of_logsumexp():
    close(mg.grad(mg.logsumexp)([np.inf, 1]), [1, 0])


def test_a_convolution_costs_the_memory_of_its_vectors():
    signal, kernel = leaf(np.ones(5000)), leaf(np.ones(500))
    tracemalloc.start()
    np.convolve(signal, kernel, "same").sum().backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * signal.grad.nbytes


def test_an_infinite_weight_does_not_reach_past_the_ends_of_a_convolution():
    close(np.convolve(leaf([1, 2, 3]), [1, np.inf]), [1, np.inf, np.inf, np.inf])


@pytest.mark.parametrize(("dtype", "gap"), [(np.float32, 1e-4), (np.float64, 1e-11)])
def test_the_hessian_of_a_nearly_singular_determinant(dtype, gap):
    a = np.array([[0.3, 0.7], [0.6, 1.4 + gap]], dtype)
    close(mg.hessian(np.linalg.det)(a).reshape(4, 4), np.fliplr(np.diag([1, -1, -1, 1])), 1e-5)


def test_a_nan_makes_the_median_nan():
    np.testing.assert_array_equal(np.median(Tensor([[1, np.nan, 2], [1, 5, 2]]), 1), [np.nan, 2])


@pytest.mark.parametrize("x", [0, 1e-9, 0.01, 0.03, 0.1, 0.3, 0.7, -2.5])
def test_sinc_to_the_fifth_order(x):
    derivative = np.sinc
    for order in range(1, 6):
        derivative = mg.grad(derivative)
        with mpmath.workdps(60):
            close(derivative(x), float(mpmath.diff(mpmath.sincpi, x, order)), 1e-11)


@pytest.mark.parametrize(
    "pieces",
    [
        lambda t: [t[i] for i in range(len(t))],
        lambda t: np.split(t, len(t)),
        lambda t: [np.take(t, i) for i in range(len(t))],
    ],
)
def test_pieces_share_one_full_gradient(pieces, monkeypatch):
    t = leaf(np.ones((200, 500)))
    made, zeros = [], np.zeros
    monkeypatch.setattr(np, "zeros", lambda shape, *rest: made.append(shape) or zeros(shape, *rest))
    tracemalloc.start()
    sum(piece.sum() for piece in pieces(t)).backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert made == [t.shape]
    assert peak < 4 * t.grad.nbytes


def test_scipy_may_be_imported_afterwards():
    script = (
        "import sys, minigrad as mg; assert 'scipy' not in sys.modules;"
        "from scipy.special import gammaln; print(mg.grad(mg.grad(gammaln))(1.0))"
    )
    close(float(run_python("-c", script).stdout), np.pi**2 / 6)


def test_values_at_the_corners_of_piecewise_functions():
    x, whole = np.array([-2.0, 0.0, 3.0]), np.array([-2, 0, 3])
    close(np.heaviside(leaf(x), 0.25), np.heaviside(x, 0.25))
    for bounds in [(None, 1), (-1, None), (None, None)]:
        close(np.clip(mg.Tensor(whole), *bounds), np.clip(whole, *bounds))
    close(mg.grad(lambda a: np.copysign(a, -1).sum())(x), [1, 0, -1])
