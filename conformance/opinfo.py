"""The sample inputs of PyTorch's own operator tests: values, gradients and Hessian products."""

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

import minigrad as mg
from conformance.outcomes import DIFFERS, INAPPLICABLE, PASSED, Outcome, failure
from conformance.spellings import SPELLINGS

READS_ONE_TRIANGLE = ("linalg.cholesky", "linalg.eigh", "linalg.eigvalsh")


def comparable(name, result):
    """The arrays of a result, without what each library may choose for itself."""
    if name == "linalg.svd":  # the vectors' signs, and those beyond the shorter side
        u, s, vh = result
        return [u[..., : s.shape[-1]] ** 2, s, vh[..., : s.shape[-1], :] ** 2]
    if name == "linalg.eigh":
        return [result[0], result[1] ** 2]
    if name in ("sort", "median") and isinstance(result, tuple):  # PyTorch adds the indices
        return [result[0]]
    return list(result) if isinstance(result, tuple | list) else [result]


def as_function(call, name, sample, convert):
    """The sample as a function of its differentiable tensors, the others being converted."""

    def f(*variables):
        supply = iter(variables)
        args, options = tree_map_only(
            torch.Tensor,
            lambda t: next(supply) if t.requires_grad else convert(t),
            ((sample.input, *sample.args), sample.kwargs),
        )
        if name in READS_ONE_TRIANGLE or options.get("hermitian"):
            args = ((args[0] + args[0].mT) / 2, *args[1:])
        return comparable(name, call(*args, **options))

    return f


def numpy_of(t):
    return t.detach().clone().numpy(force=True)


def agree(ours, theirs):
    return len(ours) == len(theirs) and all(
        np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=1e-6, atol=1e-8, equal_nan=True)
        for a, b in zip(ours, theirs, strict=True)
    )


def torch_gradient(outputs, variables, weights):
    pairs = [(y, torch.tensor(w)) for y, w in zip(outputs, weights, strict=True) if y.requires_grad]
    if not pairs:
        return [torch.zeros_like(x) for x in variables]
    outputs, weights = zip(*pairs, strict=True)
    return torch.autograd.grad(
        outputs, variables, weights, create_graph=True, materialize_grads=True
    )


def judge(op, sample, rng):
    """The status of one sample, and its reason."""
    name, spelling = op.name, SPELLINGS[op.name]
    if name == "linalg.pinv" and op.variant_test_name == "singular":
        spelling = lambda a, b: np.linalg.pinv(a @ b.mT, rtol=None)  # noqa: E731
    theirs, ours = (
        as_function(op, name, sample, lambda t: t),
        as_function(spelling, name, sample, numpy_of),
    )
    given = tree_leaves(((sample.input, *sample.args), sample.kwargs))
    variables = [t.detach().requires_grad_() for t in given if getattr(t, "requires_grad", False)]
    arrays, outputs = tuple(map(numpy_of, variables)), theirs(*variables)
    expected = list(map(numpy_of, outputs))
    try:
        plain = ours(*arrays)
    except (ValueError, IndexError, TypeError, ZeroDivisionError):
        return INAPPLICABLE, "NumPy itself refuses these arguments"
    if not agree(plain, expected):
        return INAPPLICABLE, "NumPy's function of this name computes something else here"

    everything = tuple(range(len(arrays)))
    weights = [rng.normal(size=y.shape) for y in expected]
    directions = tuple(rng.normal(size=x.shape) for x in arrays)
    try:
        value, _ = mg.vjp(lambda *xs: tuple(ours(*xs)), everything)(*arrays)
    except ValueError as error:
        if "would pair every row" not in str(error):
            raise
        return DIFFERS, "minigrad refuses to broadcast (m, 1) with (m,)"
    assert agree(value, expected), "the values differ"

    def gradient(*xs):
        return mg.vjp(lambda *xs: tuple(ours(*xs)), everything)(*xs)[1](weights)

    first = torch_gradient(outputs, variables, weights)
    found = gradient(*arrays), mg.vjp(gradient, everything)(*arrays)[1](directions)
    second = torch_gradient(first, variables, directions)
    for order, derivatives, peers in zip(("first", "second"), found, (first, second), strict=True):
        peers = list(map(numpy_of, peers))
        if not agree(derivatives, peers):
            return explain(order, derivatives, peers, arrays)
    return PASSED, ""


def explain(order, ours, theirs, inputs):
    """Why two derivatives differ, if it is only where none exists."""
    ours, theirs, inputs = (np.concatenate(list(arrays), None) for arrays in (ours, theirs, inputs))
    apart = ~np.isclose(ours, theirs, rtol=1e-6, atol=1e-8, equal_nan=True)
    if not np.isfinite(theirs[apart]).any():
        return (
            DIFFERS,
            f"PyTorch's {order} derivative is not finite at some elements; the rest agree",
        )
    if not inputs.any() and not ours.any():
        return (
            DIFFERS,
            "at the corner at zero minigrad picks the subgradient 0, and PyTorch another",
        )
    raise AssertionError(f"the {order} derivatives differ: {ours[apart][:3]}, {theirs[apart][:3]}")


def run():
    """The outcome of each float64 sample of each function that both libraries have."""
    if missing := SPELLINGS.keys() - {op.name for op in op_db}:
        raise LookupError(f"PyTorch has no samples of {sorted(missing)}")
    for op in op_db:
        if op.name in SPELLINGS:
            torch.manual_seed(0)
            rng, case = np.random.default_rng(0), op.full_name
            for sample in op.sample_inputs("cpu", torch.float64, requires_grad=True):
                try:
                    yield Outcome(case, *judge(op, sample, rng))
                except Exception as error:
                    yield failure(case, error)
