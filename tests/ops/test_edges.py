"""What NumPy's functions refuse, what they keep, and what they cost."""

import tracemalloc

import numpy as np
import pytest
from scipy import special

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
        (lambda t: np.sum(t, 0, None, np.empty(4)), "out="),
        (lambda t: np.divide(1, t + 1, out=np.zeros((3, 4)), where=t > 0), r"np\.where\(mask"),
        (lambda t: np.add(t, t, casting="no"), "casting="),
        (lambda t: np.sum(t, dtype=int), "dtype"),
        (lambda t: np.mean(t, dtype=int), "dtype"),
        (lambda t: np.var(t, dtype=int), "dtype"),
        (lambda t: np.add.reduceat(t, [0, 2]), "mg.Op"),
        (lambda t: np.linalg.eigvals(t[:, :3]), "mg.Op"),
        (np.fft.fft, "mg.Op"),
        (lambda t: np.ones(3).dot(t), "X @ w"),
        (lambda t: np.sum([t[0, 0], t[1, 1]]), "minigrad.numpy"),
        (lambda t: np.r_[t, t], "minigrad.numpy"),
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
        (lambda t: t.astype(complex), "real numbers"),
        (lambda t: np.einsum("i,i", t, t), "does not fit"),
        (lambda t: np.einsum("ii", t), "differ in length"),
        (lambda t: np.tensordot(t, t[:1], (0, 0)), "do not match"),
        (lambda t: np.split(t, 2), "array_split"),
        (lambda t: np.split(t.ravel(), 5), "array_split"),
        (lambda t: special.xlogy(t[:, :1], t[:, 0]), "every row"),
        (lambda t: np.stack([t, t.T]), "must be the same"),
        (lambda t: np.average(t, 0, [1, -1, 0]), "add up to zero"),
        (lambda t: np.take(t, [0.5]), "cast"),
        (lambda t: np.take_along_axis(t, np.zeros((3, 1)), 1), "must be integers"),
        (lambda t: t.astype(np.float32, casting="safe"), "cannot cast"),
        (lambda t: np.quantile(t, 50), "between 0 and 1"),
        (lambda t: np.gradient(t, edge_order=3), "edge_order 1 or 2"),
        (lambda t: np.convolve(t[0], t[1], "wrap"), "the mode"),
        (lambda t: np.lib.stride_tricks.sliding_window_view(t, (0, 1)), "positive"),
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
        lambda t: np.clip(t, 2, 7),
        lambda t: np.linspace(-t, t, 4, dtype=int),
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


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_convolution_costs_the_memory_of_its_vectors():
    signal, kernel = leaf(np.ones(5000)), leaf(np.ones(500))
    peak = peak_bytes(lambda: np.convolve(signal, kernel, "same").sum().backward())
    assert peak < 10 * signal.grad.nbytes


def test_a_well_conditioned_determinant_needs_no_minors_for_its_second_derivative():
    a = np.eye(40) + 0.01
    assert peak_bytes(lambda: mg.hvp(np.linalg.det)(a, a)) < 50 * a.nbytes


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
    peak = peak_bytes(lambda: sum(piece.sum() for piece in pieces(t)).backward())
    assert made == [t.shape]
    assert peak < 4 * t.grad.nbytes


def test_scipy_may_be_imported_afterwards():
    script = (
        "import sys, minigrad as mg; assert 'scipy' not in sys.modules;"
        "from scipy.special import gammaln; print(mg.grad(mg.grad(gammaln))(1.0))"
    )
    close(float(run_python("-c", script).stdout), np.pi**2 / 6)


def test_a_numpy_matrix_is_refused():
    with pytest.raises(TypeError, match="use @"):
        leaf(np.eye(2)) * np.eye(2).view(np.matrix)


def test_the_advice_inside_grad_works_there():
    with pytest.raises(TypeError, match=r"t\.detach\(\)\.item\(\)"):
        mg.grad(float)(3.0)
    assert mg.grad(lambda t: t * t.detach().item())(3.0) == 3


def test_a_square_is_taken_as_written_away_from_a_corner():
    assert (np.linalg.norm(leaf([3, 4])) ** 2).op.name == "power"
    assert np.power(3, leaf(2)).item() == 9


@pytest.mark.parametrize(("left", "hinted"), [((4,), True), ((4, 2), False)])
def test_a_flat_column_of_features_gets_a_hint(left, hinted):
    with pytest.raises(ValueError, match="cannot multiply") as error:
        np.ones(left) @ leaf(np.ones((1, 3)))
    assert ("reshape(-1, 1)" in str(error.value)) == hinted


def test_dot_of_empty_stacks():
    close(np.dot(leaf(np.ones((2, 0))), np.ones((3, 0, 4))), np.zeros((2, 3, 4)))


def test_the_text_of_a_tied_max_shows_the_sharing():
    assert "/ sum(" in mg.explain(leaf([3, 3, 1]).max())
    assert "/ sum(" not in mg.explain(leaf([3, 2, 1]).max())
