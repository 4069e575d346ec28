"""Calls of NumPy, as a user writes them. Each must give on tensors what it gives on arrays."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

_rng = np.random.default_rng(0)
_SHAPES = {"s": (), "v": (3,), "w": (5,), "c": (3, 1), "A": (3, 4), "B": (4, 3), "T": (2, 3, 4)}
INPUTS = {name: _rng.uniform(-1, 1, shape) for name, shape in _SHAPES.items()} | {
    "p": _rng.uniform(0.2, 0.9, 3),
    "P": _rng.uniform(0.2, 0.9, (3, 4)),
    # Far from singular, with eigenvalues well apart, and not symmetric.
    "M": _rng.uniform(-0.3, 0.3, (3, 3)) + np.diag([1, 2, 3]),
    "S": _rng.uniform(-0.3, 0.3, (2, 3, 3)) + np.diag([1, 2, 3]),
}
NAMES = {
    **{name: item for name, item in vars(np).items() if name not in ("abs", "round")},
    "linalg": np.linalg,
    "special": special,
    "sliding_window_view": sliding_window_view,
    "mask": np.arange(12).reshape(3, 4) % 3 != 1,
}

_UNARY = """
    absolute fabs positive negative square reciprocal sqrt cbrt exp exp2 expm1 log log2 log10 log1p
    sin cos tan sinc arcsin arccos arctan sinh cosh tanh arcsinh arctanh deg2rad rad2deg radians
    degrees nan_to_num real real_if_close conjugate copy special.expit special.log_expit
    special.logit special.erf special.erfc special.ndtr special.gammaln special.digamma
"""
_BINARY = """
    add subtract multiply divide power float_power remainder fmod divmod hypot arctan2 copysign
    logaddexp logaddexp2 maximum minimum fmax fmin special.xlogy
"""
_REDUCTIONS = """
    sum prod mean max amax min amin var std ptp median average nansum nanprod nanmean nanvar nanstd
    nanmax nanmin
"""
_OTHERS = """
    arccosh(p + 1); A % 0.3; 2 % p; p // 0.25 + p; round(A.sum(), 1) + s; A.real; A.round(1) * A
    add(A, s, dtype=float64); exp(A, where=True, order="C"); A.conj(); subtract.outer(v, w)
    multiply.outer(v, c); add.reduce(A); maximum.reduce(A, 1); add.accumulate(A)
    multiply.accumulate(A, 1); logaddexp.reduce(A, 1); astype(A, float64)
    A.astype("float64", copy=False); clip(A, -0.5, 0.5); A.clip(max=s); clip(A, c, None)
    where(mask, A, s); where(c > 0, M, v[None]); full_like(A, s)
    select([A > 0.5, A > 0], [A, P], s); select([mask], [A])
    nan_to_num(A + where(mask, 0, nan).astype(A.dtype), nan=s)

    A.sum(1, where=mask); sum(A, initial=2); A.prod(0, where=mask, initial=s); A.mean(1, where=mask)
    A.max(1, where=mask, initial=-0.2); A.min(initial=s); A[:0].max(0, initial=s)
    A.sum(dtype=float); A.var(1, ddof=1); std(A, 0, correction=1); var(A, 1, where=mask)
    std(A, 1, where=mask, ddof=1); var(A, 1, mean=c); std(M, 1); var(c)
    nanmean(where(mask, A, nan), 1); median(w); median(s); average(A, 0, p); average(c, 0, p)
    average(A, weights=P, returned=True); average(A, returned=True)
    average(T, (2, 1), P.T, keepdims=True); average(mask, 0, p); cov(A); cov(v, p)
    cov(A, rowvar=False, bias=True)
    quantile(w, 0.3); quantile(T, p, (0, 2), keepdims=True); percentile(A, [10.0, 55.0], 1)
    var(A, 1, None, None, 1); A.max(1, None, True); sort(A, order=None); heaviside(A * mask, s)
    cumulative_sum(A, axis=-1, include_initial=True); cumulative_prod(v, include_initial=True)
    multiply.reduce(A); minimum.reduce(A, None); quantile(w, [0.0, 1.0, 0.6]); quantile(v[:2], 0.4)
    var(A, 0, where=mask, ddof=0.5); average(A, 0, [1, 2, 3]); A[[]]

    reshape(A, (2, -1)); A.reshape(6, 2, order="F"); ravel(T, "F"); A.flatten(); squeeze(c)
    c.squeeze(1); expand_dims(A, (0, 2)); atleast_1d(s); atleast_2d(v, s, [1.0]); atleast_3d(A)
    atleast_3d(v); transpose(T, (1, -1, 0)); T.T; T.mT; swapaxes(T, 0, -1)
    moveaxis(T, [0, 1], [-1, 0]); rollaxis(T, 2, 1); matrix_transpose(T); linalg.matrix_transpose(T)
    flip(T); flip(T, (0, 2)); flip(s); fliplr(T); flipud(v); rot90(A); rot90(T, 2, (2, 0))
    rot90(T, -1, (1, 2)); rot90(A, 4); roll(A, 5); roll(T, (1, -2), (0, 2)); roll(A, (1, 2), 1)
    broadcast_to(c, (2, 3, 4)); broadcast_arrays(c, v, 1.0); meshgrid(v, w)
    meshgrid(v, w, p, indexing="ij", sparse=True); repeat(A, 2); A.repeat([1, 0, 3], 0)
    repeat(s, 3); repeat(T, 0, -1); tile(A, 2); tile(v, (2, 1, 2)); tile(s, 2); tile(T, (2, 1))

    concatenate([A, c], 1); concatenate((v, A), None); concatenate(T)
    concatenate([v, p], dtype=float); stack([v, p], -1); stack([s, s * s]); hstack([s, v, w])
    hstack([A, c]); hstack(A); vstack([v, B]); dstack([A, P]); column_stack([v, A, c]); append(A, s)
    append(A, c, 1); unstack(T, axis=1); delete(A, [0, 2], 1); delete(A, 5); split(A, 2, 1)
    split(w, [1, 3, 9]); split(w, [3, 1]); array_split(w, 3); array_split(v, 5); hsplit(A, 2)
    hsplit(v, 3); vsplit(B, [1]); dsplit(T, 4); pad(A, 1)
    pad(A, ((0, 2), (1, 0)), constant_values=((1, 2), (3, 4))); pad(v, (1, 2), constant_values=s)
    pad(A, (1, 5), "reflect"); pad(A, 4, "symmetric"); pad(A, [[1], [2]], "edge"); pad(v, 7, "wrap")
    pad(A, 1, "mean"); pad(A, 2, "maximum"); stack([v, p] * 35, 1)
    vstack([A, P]); column_stack([A, P]); array_split(v, 1); unstack(T); concatenate([s, v], None)

    take(A, [[0, -1], [5, 5]]); A.take(2, 1); take(w, [7, -8], mode="wrap")
    take(A, [9, -1], 0, mode="clip"); take(A, 3); take(v, [])
    take_along_axis(A, array([[0, 0], [3, 1], [2, 2]]), 1); take_along_axis(A, argsort(P, 0), 0)
    take_along_axis(A, array([1, 1]), None); sort(A); sort(T, 1, stable=True); sort(A, None)
    partition(w, 2); partition(A, (0, 2), 0); partition(T, 7, None); diagonal(A, 1)
    T.diagonal(-1, 2, 0); diagonal(A, 9); trace(T); T.trace(1, 1, 2); diag(A, -1); diag(v, 2)
    diagflat(c, -1); linalg.diagonal(T, offset=1); linalg.trace(S)
    linalg.trace(T); diag(v); diagflat(c); diagonal(A); tril(T, -1); triu(A, 1); tril(v)
    sliding_window_view(w, 2); sliding_window_view(w, 4); sliding_window_view(A, (2, 3))
    sliding_window_view(T, (2, 2), (-1, 2)); sliding_window_view(v, 2).sum() + v[0] * v

    cumsum(A); T.cumsum(-2); cumsum(s); cumprod(A); T.cumprod(1); cumprod(w * (arange(5) != 2))
    cumprod(c, 1); diff(T); diff(A, 2, 0); diff(v, 0); diff(v, 4); diff(A, prepend=s, append=c)
    gradient(w); gradient(A, 0.5); gradient(A, s, 2.0, edge_order=2); gradient(T, axis=(0, -1))
    gradient(M, cumsum(p), axis=0); gradient(c, cumsum(p), axis=0, edge_order=2); trapezoid(A)
    trapezoid(A, p, axis=0); trapezoid(A, P); trapezoid(w, dx=s); linspace(s, 2, 5)
    linspace(v, s, 4, endpoint=False, retstep=True); linspace(A, P, 3, axis=-1); linspace(s, 1, 1)
    linspace(v, p, 1, endpoint=False); linspace(v, p, 0)
    polyval(v, A); polyval([1, 2, 3], s); convolve(w, v); convolve(v[:2], w, "same")
    convolve(w[:4], w, "same"); convolve(w, v, "valid"); convolve(s, v)
    convolve(w, v, "same"); diff(v, prepend=s); diff(v, append=s); gradient(w, arange(5.0) ** 2)
    correlate(w, v); correlate(v[:2], w, "same"); correlate(w, w[:4], "same")
    correlate(v, w, "full")
    interp(A, cumsum(p) - 1, v); interp(w, [-0.5, 0.5], v[:2], s, 2); interp(s, v[:1], p[:1])
    corrcoef(A); corrcoef(v, p); corrcoef(B, rowvar=False); nanmax(where(mask, A, nan), 1)
    insert(A, [0, 2], s, 1); insert(w, 1, v); insert(A, 1, v, 1); block([[A, c], [w]])
    linspace(s, 2, 3, dtype=float); linspace(s, 1, 2)

    matmul(T, B); v @ A; linalg.matmul(A, B); dot(A, B); dot(M, T); dot(s, A); A.dot(B); vdot(A, P)
    vecdot(A, P, axis=0); linalg.vecdot(M, v); inner(v, p); inner(A, T); inner(T, A); inner(s, v)
    inner(T, T); vecdot(T, T); cross(T, T**2, axis=1)
    einsum(A, [0, 1], B, [1, 2]); linalg.pinv(T, 0.5)
    outer(c, v); outer(A, w); linalg.outer(v, w); kron(A, B); kron(v, c); kron(T, v); kron(s, A)
    tensordot(T, A); tensordot(A, B, 1); tensordot(v, c, 0); tensordot(T, B, ([1, 2], [1, 0]))
    linalg.tensordot(A, B, axes=(0, 1)); einsum("ij,jk", A, B); einsum("ii", M)
    einsum("...ii->...i", S); einsum("ijk->j", T); einsum("ba", A); einsum("ij,ij->i", A, c)
    einsum("i...,...j->j...i", A, B); einsum("i,ij,j", v, M, p, optimize=True); einsum(",i", s, v)
    einsum(T, [..., 0, 30], B, [30, 2], [2, ..., 0])
    einsum("ij,jk", tile(A, 10).T, tile(B.T, 150))[:2, :2]; cross(v, p); cross(B, v)
    cross(A, c, axis=0); cross(A, B, axisa=0, axisc=0); linalg.cross(M, v)

    linalg.inv(S); linalg.det(S); linalg.slogdet(-S); linalg.solve(M, v); linalg.solve(S, v)
    linalg.solve(M, T); linalg.solve(M, c); linalg.cholesky(S); linalg.cholesky(M, upper=True)
    linalg.eigh(S); linalg.eigh(M, "U"); linalg.eigvalsh(M); linalg.svd(T); linalg.svd(B)
    linalg.svd(A, full_matrices=False); linalg.svd(A, compute_uv=False)
    linalg.svd(M, hermitian=True); linalg.svdvals(T); linalg.pinv(T); linalg.pinv(B)
    linalg.pinv(M, hermitian=True); linalg.pinv(S, 0.5); linalg.pinv(M, rtol=0.5)
    linalg.pinv(outer(v, w), 1e-5); linalg.matrix_power(S, 5); linalg.matrix_power(M, -2)
    linalg.matrix_power(M, 0) * s; linalg.multi_dot([v, A, B, M]); linalg.norm(T)
    linalg.norm(T, keepdims=True); linalg.norm(A, axis=0); linalg.norm(T, "nuc", (2, 0), True)
    linalg.norm(A, "fro"); linalg.vector_norm(T, ord=3); linalg.matrix_norm(T, ord=1)
    linalg.qr(B); linalg.qr(T); linalg.qr(B, "complete"); linalg.qr(S, "r"); linalg.lstsq(M, v)[0]
    linalg.lstsq(B, A.T)[:2]; linalg.lstsq(A, v)[::3]; linalg.lstsq(M, v, 0.5)[0]
    linalg.norm(v * (v > 0), 0) * s; linalg.norm(v, 0.5); linalg.norm(A, 3, 1, True)
"""

CALLS = [
    *(f"{name}(p)" for name in _UNARY.split()),
    *(f"{name}({pair})" for name in _BINARY.split() for pair in ("P, p[:, None]", "0.7, p")),
    *(
        f"{name}({arguments})"
        for name in _REDUCTIONS.split()
        for arguments in ("A", "T, -2", "T, axis=(2, 0), keepdims=True")
    ),
    *(f"linalg.norm({x}, {order})" for x in "wA" for order in (1, -1, 2, -2, "inf", "-inf")),
    *("matvec(T, A[0])", "vecmat(v, T)") * hasattr(np, "matvec"),
    *(call.strip() for call in _OTHERS.replace("\n", ";").split(";") if call.strip()),
]


def function_of(call):
    """The call as a function of its inputs, and those inputs."""
    names = [name for name in INPUTS if name in compile(call, call, "eval").co_names]
    return eval(f"lambda {', '.join(names)}: {call}", NAMES), [INPUTS[name] for name in names]
