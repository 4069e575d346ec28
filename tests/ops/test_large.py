"""The quicker ways that operations take on large arrays give PyTorch's values and gradients."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.helpers import close, leaf

ROWS = np.array([[0, -1, 0], [3, 3, 7]])
CALLS = {
    "powers": (lambda x, w: x**3 + x**4.0 * w.sum() + x**6,) * 2,
    "rows": (lambda x, w: x.reshape(8, -1)[ROWS] * w.sum(),) * 2,
    "max": (
        lambda x, w: x.reshape(8, 3, 7, 2, 7, 2).max((3, -1)) * w.sum(),
        lambda x, w: x.reshape(8, 3, 7, 2, 7, 2).amax((3, -1)) * w.sum(),
    ),
    "min": (
        lambda x, w: x.min(1, keepdims=True) * w.sum(),
        lambda x, w: x.amin(1, keepdim=True) * w.sum(),
    ),
    "einsum": (
        lambda x, w: np.einsum("nchwij,fcij->nhfw", sliding_window_view(x, (3, 2), (2, 3)), w),
        lambda x, w: (
            (x.unfold(2, 3, 1).unfold(3, 2, 1)[:, None] * w[:, :, None, None])
            .sum((2, 5, 6))
            .swapaxes(1, 2)
        ),
    ),
}


@pytest.mark.parametrize(("ours", "theirs"), CALLS.values(), ids=CALLS)
def test_a_large_array(ours, theirs, torch, rng):
    arrays = rng.normal(size=(8, 3, 14, 14)).round(), rng.normal(size=(5, 3, 3, 2))  # with ties
    leaves, twins = [*map(leaf, arrays)], [torch.tensor(x, requires_grad=True) for x in arrays]
    out, expected = ours(*leaves), theirs(*twins)
    close(out, expected.detach().numpy())
    out.backward(g := rng.normal(size=out.shape))
    expected.backward(torch.tensor(g))
    for x, twin in zip(leaves, twins, strict=True):
        close(x.grad, twin.grad.numpy(), 1e-10)
