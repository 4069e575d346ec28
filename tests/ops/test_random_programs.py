"""Random programs give NumPy's value, recording or not, and the gradient of that value."""

import numpy as np
import pytest

import minigrad as mg
from minigrad.ops import memory
from tests.helpers import leaf
from tests.ops.programs import Program, near, on_arrays, run, slopes

pytestmark = pytest.mark.skipif(
    np.finfo(np.longdouble).eps > 1e-18, reason="the oracle needs floats wider than float64"
)


def weighted_sum(values, masks):
    """A random weighted sum of the chosen elements, in which huge ones do not drown the rest."""
    rng = np.random.default_rng(0)
    chosen = {name: np.flatnonzero(mask) for name, mask in masks.items() if mask.any()}
    sizes = {name: 1 + abs(values[name].ravel()[i]) for name, i in chosen.items()}
    weights = {name: (rng.normal(size=s.shape) / s).astype(float) for name, s in sizes.items()}
    return lambda found: sum((found[n].ravel()[i] * weights[n]).sum() for n, i in chosen.items())


def agree(arrays, expected, tolerance, what):
    actual = np.concatenate([np.ravel(array) for array in arrays])
    bound = tolerance * (1 + abs(expected).max())
    np.testing.assert_allclose(actual, expected.astype(float), 0, float(bound), False, what)


@np.errstate(all="ignore")
def check(lines, inputs, tolerance, second_order, monkeypatch):
    plain, wide = on_arrays(lines, inputs), on_arrays(lines, inputs, np.longdouble)
    accurate = {name: near(plain[name], wide[name], tolerance / 30) for name in plain}
    if second_order:  # A difference of slopes needs nearly all the digits of the oracle.
        double = on_arrays(lines, inputs, np.float64)
        known = {n: accurate[n] & near(double[n], wide[n], 1e-13) for n in plain}
    else:  # A stable pattern can be right where NumPy is not, and then its gradient counts too.
        ours = run(lines, {name: leaf(x.copy()) for name, x in inputs.items()}, mg)
        known = {n: accurate[n] | near(ours[n].numpy(), wide[n], tolerance / 30) for n in plain}
    loss = weighted_sum(wide, known)
    gradient = slopes(lines, inputs, loss)
    if second_order:
        rng = np.random.default_rng(1)
        v = {name: rng.normal(size=x.shape).astype(x.dtype) for name, x in inputs.items()}
        steps = [{name: v[name] * np.longdouble(3e-8) * k for name in v} for k in (-2, -1, 1, 2)]
        curvature = np.dot([1, -8, 8, -1], [slopes(lines, inputs, loss, s) for s in steps]) / 36e-8

    def f(inputs):
        return loss(run(lines, inputs, mg))

    for overhead in (memory.OVERHEAD, 1):
        monkeypatch.setattr(memory, "OVERHEAD", overhead)
        leaves = {name: leaf(x.copy()) for name, x in inputs.items()}
        recorded = run(lines, leaves, mg)
        with mg.no_grad():
            unrecorded = run(lines, {name: leaf(x.copy()) for name, x in inputs.items()}, mg)
        for name, expected in plain.items():
            actual, where = recorded[name].numpy(), f"{name} with OVERHEAD = {overhead}"
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), (
                f"type: {where}"
            )
            assert near(actual, expected, tolerance)[accurate[name]].all(), f"value: {where}"
            other = unrecorded[name].numpy()
            np.testing.assert_array_equal(other, actual, f"no_grad: {where}", strict=True)
        where = f"OVERHEAD = {overhead}"
        loss(recorded).backward()
        found = [np.zeros(x.shape) if x.grad is None else x.grad for x in leaves.values()]
        agree(found, gradient, 10 * tolerance, f"backward: {where}")
        agree(mg.grad(f)(inputs).values(), gradient, 10 * tolerance, f"grad: {where}")
        if second_order:
            found = mg.hvp(f)(inputs, v).values()
            agree(found, curvature, max(10 * tolerance, 1e-5), f"hvp: {where}")


@pytest.mark.parametrize("seed", range(160))
def test_a_random_program_agrees_with_numpy(seed, monkeypatch):
    program = Program(seed, large=seed % 20 == 19)
    print(program)
    check(program.lines, program.inputs, program.tolerance, seed % 4 == 3, monkeypatch)


RARE = {
    "written onto itself": "v0 = x0 * 1; with mg.no_grad(): v0[:-1] = v0[:-1]",
    "layout of a pattern": "v0 = np.log(np.exp(x0)[::-1]); v1 = v0.ravel(); v0 += 1",
    "scalar of a pattern": "v0 = np.log(np.exp(x0).sum()); v1 = v0[None]; v1 += 1",
    "view of a scalar": "v0 = (x0 * 1)[0]; v1 = v0[...][None]; v1[[0]] = 2",
}


@pytest.mark.parametrize("name", RARE)
def test_a_case_that_few_seeds_reach(name, monkeypatch):
    check(RARE[name].split("; "), {"x0": np.array([1.0, 2.0, 3.0])}, 1e-10, False, monkeypatch)
