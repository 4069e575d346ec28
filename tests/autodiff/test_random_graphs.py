"""Seeded random expression graphs, with shared nodes, against PyTorch."""

import numpy as np
import pytest
from scipy import special

import minigrad as mg
from tests.helpers import close

EYE = np.eye(3)


def steps(torch):
    """Functions of two 3 × 3 matrices with elements in (−1, 1), spelled for each library."""
    eye, linalg = torch.tensor(EYE), torch.linalg
    spread = np.diag([2.0, 6.0, 10.0])

    def both(step):
        return lambda a, b: step(np, a, b), lambda a, b: step(torch, a, b)

    unary = (
        "sin cos tan sinh cosh arctan arcsinh arcsin exp exp2 expm1 square sinc tril triu flipud"
    )
    binary = "add subtract multiply matmul inner logaddexp logaddexp2"
    return [
        *(both(lambda m, a, b, f=f: getattr(m, f)(a)) for f in unary.split()),
        *(both(lambda m, a, b, f=f: getattr(m, f)(a, b)) for f in binary.split()),
        both(lambda m, a, b: a / (b + 2) + (a + 2) ** b),
        both(lambda m, a, b: m.hypot(a, b + 2) * m.arctan2(a, b + 2)),
        both(lambda m, a, b: m.where(a > 0.1, m.log(b + 2), m.sqrt(a + 2))),
        both(lambda m, a, b: m.maximum(a, b + 0.1) + m.clip(b, -0.3, 0.4)),
        both(lambda m, a, b: m.cumsum(a, 0) * m.cumprod(b, 1)),
        both(lambda m, a, b: a.sum(0) + b.mean(1)[:, None] * b.prod(0)[None]),
        both(lambda m, a, b: a[[0, 0, 2]] * m.roll(b, 1, 1).T),
        both(lambda m, a, b: m.diff(m.vstack([a, b[:1]]), 1, 0)),
        both(
            lambda m, a, b: (
                m.kron(a.ravel(), b.ravel()).reshape(9, 9)[::3, 1:4] + m.outer(a[0], b.diagonal())
            )
        ),
        both(lambda m, a, b: m.einsum("ij,kj,kk->ik", a, b, a) + m.trace(b)),
        both(lambda m, a, b: m.tile(a[:1], (3, 1)) * m.linalg.cross(a, b)),
        both(lambda m, a, b: m.linalg.det(a) * b + m.linalg.norm(b + 2, 3, 0)),
        (
            lambda a, b: a.var(0) + b * (a + EYE).std(),
            lambda a, b: a.var(0, False) + b * (a + eye).std(False),
        ),
        (
            lambda a, b: np.sort(a + spread + spread[::-1] / 3, 0),
            lambda a, b: (a + torch.tensor(spread + spread[::-1] / 3)).sort(0)[0],
        ),
        (
            lambda a, b: special.erf(a) * special.gammaln(b + 9),
            lambda a, b: a.erf() * (b + 9).lgamma(),
        ),
        (lambda a, b: mg.softmax(a) * mg.sigmoid(b), lambda a, b: a.softmax(-1) * b.sigmoid()),
        (lambda a, b: np.linalg.solve(a + 4 * EYE, b), lambda a, b: linalg.solve(a + 4 * eye, b)),
        (lambda a, b: np.linalg.pinv(a + 4 * EYE), lambda a, b: linalg.inv(a + 4 * eye)),
        (
            lambda a, b: np.linalg.cholesky(a @ a.T + EYE),
            lambda a, b: linalg.cholesky(a @ a.T + eye),
        ),
        (
            lambda a, b: np.linalg.eigh(a + a.T + spread)[1] ** 2 * np.linalg.svdvals(b + spread),
            lambda a, b: (
                linalg.eigh(a + a.T + torch.tensor(spread))[1] ** 2
                * linalg.svdvals(b + torch.tensor(spread))
            ),
        ),
    ]


@pytest.mark.parametrize("seed", range(60))
def test_value_gradient_and_hessian_vector_product(seed, torch):
    rng = np.random.default_rng(seed)
    choices = steps(torch)
    # Each step reads two of the last four nodes. An offset keeps ties and exact zeros away.
    plan = [(rng.integers(len(choices)), *rng.integers(-4, 0, 2)) for _ in range(12)]
    offsets = rng.uniform(-0.3, 0.3, (len(plan), 3, 3))

    def graph(x, library, offsets):
        nodes = list(x)
        for (step, i, j), offset in zip(plan, offsets, strict=True):
            made = choices[step][library is torch](nodes[i], nodes[j])
            nodes.append(library.sin(made + offset) * 0.9)
        return sum(node.sum() for node in nodes[-4:])

    x, v = rng.uniform(-0.9, 0.9, (2, 4, 3, 3))
    theirs = torch.tensor(x, requires_grad=True)
    expected = graph(theirs, torch, torch.tensor(offsets))
    [gradient] = torch.autograd.grad(expected, theirs, create_graph=True)
    [product] = torch.autograd.grad(gradient, theirs, torch.tensor(v))

    value, ours = mg.value_and_grad(graph)(x, np, offsets)
    close(value, expected.item(), 1e-10)
    close(ours, gradient.detach().numpy(), 1e-9)
    close(mg.hvp(graph)(x, v, np, offsets), product.numpy(), 1e-7)
