import numpy as np
import pytest

from minigrad import Tensor, nn, optim
from tests.helpers import close, leaf

SETTINGS = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True}),
    ("Adam", {}),
    ("Adam", {"lr": 0.1, "betas": (0.5, 0.9), "eps": 0.1, "weight_decay": 0.1}),
    ("AdamW", {}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.9, "momentum": 0.5, "weight_decay": 0.1}),
]
SHAPES = [(), (3,), (2, 3), (200, 100)]


@pytest.mark.parametrize(("name", "settings"), SETTINGS)
def test_each_step_matches_pytorch(name, settings, torch, rng):
    ours = [leaf(rng.normal(size=shape)) for shape in SHAPES]
    theirs = [torch.tensor(p.numpy(), requires_grad=True) for p in ours]
    optimizer = getattr(optim, name)(ours, **settings)
    oracle = getattr(torch.optim, name)(theirs, **settings)
    for step in range(20):
        for p, q in zip(ours, theirs, strict=True):
            p.grad = rng.normal(size=p.shape) if rng.random() < 0.8 else None
            q.grad = None if p.grad is None else torch.tensor(p.grad)
        if step == 10:
            optimizer.lr = oracle.param_groups[0]["lr"] = 0.03
        optimizer.step()
        oracle.step()
        for p, q in zip(ours, theirs, strict=True):
            close(p, q.detach().numpy())


def take_steps(optimizer, count):
    for _ in range(count):
        optimizer.zero_grad()
        sum((np.sin(p) ** 2).sum() for p in optimizer.params).backward()
        optimizer.step()


@pytest.mark.parametrize(("name", "settings"), SETTINGS)
def test_a_loaded_state_continues_the_run(name, settings):
    first = getattr(optim, name)([leaf([1, 2]), leaf(3, dtype=np.float32)], **settings)
    take_steps(first, 3)
    second = getattr(optim, name)([leaf(p.data) for p in first.params], lr=5)
    second.load_state_dict(first.state_dict())
    for optimizer in (first, second):
        optimizer.lr = np.float64(optimizer.lr)
        take_steps(optimizer, 3)
    for p, q in zip(first.params, second.params, strict=True):
        close(p, q.data, 0)
    assert second.params[1].dtype == second.state_dict().get("1.square", np.float32(0)).dtype


def test_a_parameter_listed_twice_moves_once():
    w = leaf(1)
    w.backward()
    optim.SGD([w, w], lr=0.1).step()
    close(w, 0.9)


def test_a_parameter_without_a_gradient_stays_put():
    a, b = leaf(1), leaf(1)
    adam = optim.Adam([a, b])
    take_steps(adam, 2)
    before, b.grad = (a.item(), b.item()), None
    adam.step()
    assert (a.item() == before[0], b.item() == before[1]) == (False, True)


@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_a_gradient_that_is_not_finite_changes_nothing(fault):
    model = nn.MLP([200, 100, 1], rng=0)
    adam = optim.Adam(model.parameters())
    take_steps(adam, 1)
    before = model.state_dict() | adam.state_dict()
    model.layers[1].bias.grad[0] = fault
    with pytest.raises(FloatingPointError, match=r"layers\.1\.bias"):
        adam.step()
    np.testing.assert_equal(model.state_dict() | adam.state_dict(), before)


def test_a_huge_finite_gradient_is_accepted():
    w = leaf(0)
    w.grad = 1e200
    optim.SGD([w], lr=1e-200).step()
    close(w, -1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: optim.SGD(leaf([1]), 0.1), "list"),
        (lambda: optim.SGD([leaf(1) * 2], 0.1), "leaf"),
        (lambda: optim.SGD([Tensor(1.0)], 0.1), "requires_grad"),
        (lambda: optim.SGD([leaf(1)], -0.1), "lr"),
        (lambda: optim.SGD([leaf(1)], "0.1"), "lr"),
        (lambda: setattr(optim.SGD([leaf(1)]), "lr", np.float64("nan")), "lr"),
        (lambda: optim.Adam([leaf(1)], betas=(1, 0.9)), "betas"),
        (lambda: optim.Adam([leaf(1)]).load_state_dict(optim.SGD([leaf(1)]).state_dict()), "Adam"),
    ],
)
def test_errors(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize("max_norm", [0.5, 100])
def test_clipping_equals_pytorchs(max_norm, torch, rng):
    ours = [leaf(np.zeros(shape)) for shape in [(2, 3), (), (4,)]]
    theirs = [torch.tensor(p.numpy(), requires_grad=True) for p in ours]
    for p, twin in zip(ours[:2], theirs, strict=False):
        p.grad = rng.normal(size=p.shape)
        twin.grad = torch.tensor(p.grad)
    norm = torch.nn.utils.clip_grad_norm_(theirs, max_norm).item()
    close(optim.clip_grad_norm(ours, max_norm), norm)
    for p, twin in zip(ours[:2], theirs, strict=False):
        close(p.grad, twin.grad.numpy())


def test_a_gradient_whose_squares_overflow_is_clipped():
    w = leaf([0, 0], dtype=np.float32)
    w.grad = [3e30, 4e30]
    optim.clip_grad_norm([w], 1)
    close(w.grad, [0.6, 0.8], 1e-6)
