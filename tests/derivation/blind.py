"""Thirty losses in plain NumPy, each with a gradient derived by hand.

These cases are model-written: a language model wrote them in imitation of students and teachers,
without seeing minigrad's source. Every hand gradient was checked by central finite differences.

CASES maps a name to (loss, gradient, arguments, argnums). `argnums` is always a tuple. A gradient
returns one array when there is one entry in `argnums`, and otherwise a tuple in the same order.
"""

# ruff: noqa: RET504
import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def relu(z):
    return np.maximum(0, z)


def softmax(scores):
    e = np.exp(scores - np.max(scores, axis=-1, keepdims=True))
    return e / np.sum(e, axis=-1, keepdims=True)


def unit_rows(M):
    return M / np.linalg.norm(M, axis=1, keepdims=True)


# Ridge regression with an intercept that is not penalised.
def loss_ridge(w, b, X, y, lam):
    n = X.shape[0]
    residual = X @ w + b - y
    return residual @ residual / (2 * n) + lam / 2 * (w @ w)


def gradient_ridge(w, b, X, y, lam):
    n = X.shape[0]
    residual = X @ w + b - y
    return X.T @ residual / n + lam * w, np.mean(residual)


def arguments_ridge(rng):
    return rng.normal(size=3), rng.normal(), rng.normal(size=(7, 3)), rng.normal(size=7), 0.3


# Logistic regression, samples in columns.
def loss_logistic_columns(w, b, X, Y):
    m = X.shape[1]
    A = sigmoid(np.dot(w.T, X) + b)
    cost = -1 / m * np.sum(Y * np.log(A) + (1 - Y) * np.log(1 - A))
    return cost


def gradient_logistic_columns(w, b, X, Y):
    m = X.shape[1]
    A = sigmoid(np.dot(w.T, X) + b)
    dZ = A - Y
    dw = np.dot(X, dZ.T) / m
    db = np.sum(dZ) / m
    return dw, db


def arguments_logistic_columns(rng):
    Y = rng.integers(0, 2, size=(1, 6)).astype(float)
    return rng.normal(size=(4, 1)), rng.normal(), rng.normal(size=(4, 6)), Y


# Poisson regression with an exposure offset.
def loss_poisson(beta, X, counts, exposure):
    eta = X.dot(beta) + np.log(exposure)
    mu = np.exp(eta)
    loglik = np.sum(counts * eta - mu)
    return -loglik


def gradient_poisson(beta, X, counts, exposure):
    mu = exposure * np.exp(X.dot(beta))
    return X.T.dot(mu - counts)


def arguments_poisson(rng):
    counts = rng.poisson(3, size=8).astype(float)
    return 0.3 * rng.normal(size=3), rng.normal(size=(8, 3)), counts, rng.uniform(0.5, 2, size=8)


# Gamma regression with a log link and prior weights: the deviance.
def loss_gamma_deviance(beta, X, y, weights):
    mu = np.exp(X @ beta)
    unit_deviance = 2 * ((y - mu) / mu - np.log(y / mu))
    return (weights * unit_deviance).sum() / weights.sum()


def gradient_gamma_deviance(beta, X, y, weights):
    mu = np.exp(X @ beta)
    return 2 * X.T @ (weights * (1 - y / mu)) / weights.sum()


def arguments_gamma_deviance(rng):
    X = rng.normal(size=(7, 4))
    return 0.3 * rng.normal(size=4), X, rng.gamma(2, size=7), rng.uniform(0.5, 2, size=7)


# Softmax regression with integer labels.
def loss_softmax_regression(W, b, X, y, reg):
    num_train = X.shape[0]
    scores = X.dot(W) + b
    shifted = scores - scores.max(axis=1, keepdims=True)
    exp_scores = np.exp(shifted)
    probs = exp_scores / exp_scores.sum(axis=1, keepdims=True)
    correct_logprobs = -np.log(probs[np.arange(num_train), y])
    data_loss = np.sum(correct_logprobs) / num_train
    reg_loss = 0.5 * reg * np.sum(W * W)
    return data_loss + reg_loss


def gradient_softmax_regression(W, b, X, y, reg):
    num_train = X.shape[0]
    dscores = softmax(X.dot(W) + b)
    dscores[np.arange(num_train), y] -= 1
    dscores /= num_train
    return X.T.dot(dscores) + reg * W, dscores.sum(axis=0)


def arguments_softmax_regression(rng):
    W, b = rng.normal(size=(4, 3)), rng.normal(size=3)
    return W, b, rng.normal(size=(6, 4)), rng.integers(0, 3, size=6), 0.1


# Huber regression.
def loss_huber(theta, X, y, delta):
    r = y - X @ theta
    quadratic = 0.5 * r**2
    linear = delta * (np.abs(r) - 0.5 * delta)
    return np.mean(np.where(np.abs(r) <= delta, quadratic, linear))


def gradient_huber(theta, X, y, delta):
    r = y - X @ theta
    return -X.T @ np.clip(r, -delta, delta) / len(y)


def arguments_huber(rng):
    return rng.normal(size=3), rng.normal(size=(9, 3)), rng.normal(size=9), 1.35


# Student-t regression with an unknown scale (constants dropped).
def loss_student_t(beta, log_scale, X, y, nu):
    n = len(y)
    z = (y - X @ beta) / np.exp(log_scale)
    return n * log_scale + (nu + 1) / 2 * np.sum(np.log1p(z**2 / nu))


def gradient_student_t(beta, log_scale, X, y, nu):
    scale = np.exp(log_scale)
    z = (y - X @ beta) / scale
    psi = (nu + 1) * z / (nu + z**2)
    return -X.T @ psi / scale, len(y) - psi @ z


def arguments_student_t(rng):
    return rng.normal(size=2), 0.3 * rng.normal(), rng.normal(size=(7, 2)), rng.normal(size=7), 4.0


# Quantile regression.
def loss_pinball(coef, intercept, features, target, tau):
    prediction = np.dot(features, coef) + intercept
    error = target - prediction
    return np.maximum(tau * error, (tau - 1) * error).mean()


def gradient_pinball(coef, intercept, features, target, tau):
    error = target - (np.dot(features, coef) + intercept)
    d_prediction = ((error < 0) - tau) / len(target)
    return np.dot(features.T, d_prediction), d_prediction.sum()


def arguments_pinball(rng):
    return rng.normal(size=3), rng.normal(), rng.normal(size=(8, 3)), rng.normal(size=8), 0.8


# The elastic net.
def loss_elastic_net(w, X, y, alpha, l1_ratio):
    mse = np.mean(np.square(y - X @ w))
    l1 = np.sum(np.abs(w))
    l2 = np.sum(w**2)
    return 0.5 * mse + alpha * (l1_ratio * l1 + 0.5 * (1 - l1_ratio) * l2)


def gradient_elastic_net(w, X, y, alpha, l1_ratio):
    fit = X.T @ (X @ w - y) / len(y)
    return fit + alpha * (l1_ratio * np.sign(w) + (1 - l1_ratio) * w)


def arguments_elastic_net(rng):
    return rng.normal(size=5), rng.normal(size=(7, 5)), rng.normal(size=7), 0.4, 0.7


# Multi-task regression with a group lasso on the rows.
def loss_group_lasso(B, X, Y, lam):
    R = Y - X @ B
    row_norms = np.sqrt(np.sum(B**2, axis=1))
    return 0.5 * np.linalg.norm(R, "fro") ** 2 + lam * np.sum(row_norms)


def gradient_group_lasso(B, X, Y, lam):
    R = Y - X @ B
    row_norms = np.sqrt(np.sum(B**2, axis=1, keepdims=True))
    return -X.T @ R + lam * B / row_norms


def arguments_group_lasso(rng):
    return rng.normal(size=(4, 3)), rng.normal(size=(6, 4)), rng.normal(size=(6, 3)), 0.5


# Deblurring a signal with smoothed total variation.
def loss_total_variation(x, A, observed, lam, eps):
    misfit = A @ x - observed
    jumps = x[1:] - x[:-1]
    tv = np.sum(np.sqrt(jumps**2 + eps))
    return 0.5 * np.dot(misfit, misfit) + lam * tv


def gradient_total_variation(x, A, observed, lam, eps):
    jumps = x[1:] - x[:-1]
    flux = lam * jumps / np.sqrt(jumps**2 + eps)
    g = A.T @ (A @ x - observed)
    g[1:] += flux
    g[:-1] -= flux
    return g


def arguments_total_variation(rng):
    return rng.normal(size=7), rng.normal(size=(5, 7)), rng.normal(size=5), 0.6, 0.01


# A linear SVM with the squared hinge; labels are -1 and +1.
def loss_squared_hinge(w, b, X, y, C):
    margins = y * (X @ w + b)
    slack = np.maximum(0, 1 - margins)
    return 0.5 * np.dot(w, w) + C * np.sum(slack**2)


def gradient_squared_hinge(w, b, X, y, C):
    slack = np.maximum(0, 1 - y * (X @ w + b))
    pull = 2 * C * y * slack
    return w - X.T @ pull, -np.sum(pull)


def arguments_squared_hinge(rng):
    y = rng.choice([-1.0, 1.0], size=8)
    return rng.normal(size=3), rng.normal(), rng.normal(size=(8, 3)), y, 2.0


# The multiclass hinge; the true class contributes exactly 1, which is taken off again.
def loss_multiclass_hinge(W, X, labels):
    N = len(labels)
    scores = X @ W.T
    true_scores = scores[np.arange(N), labels].reshape(-1, 1)
    margins = np.maximum(scores - true_scores + 1.0, 0.0)
    return margins.sum() / N - 1.0


def gradient_multiclass_hinge(W, X, labels):
    N = len(labels)
    scores = X @ W.T
    true_scores = scores[np.arange(N), labels].reshape(-1, 1)
    active = (scores - true_scores + 1.0 > 0).astype(float)
    active[np.arange(N), labels] -= active.sum(axis=1)
    return active.T @ X / N


def arguments_multiclass_hinge(rng):
    return rng.normal(size=(4, 3)), rng.normal(size=(7, 3)), rng.integers(0, 4, size=7)


# Kernel logistic regression; K is symmetric.
def loss_kernel_logistic(alpha, K, y, lam):
    f = K @ alpha
    risk = np.mean(np.logaddexp(0, -y * f))
    return risk + lam * alpha @ K @ alpha


def gradient_kernel_logistic(alpha, K, y, lam):
    f = K @ alpha
    return K @ (-y * sigmoid(-y * f) / len(y) + 2 * lam * alpha)


def arguments_kernel_logistic(rng):
    t = rng.normal(size=6)
    K = np.exp(-((t[:, None] - t) ** 2))
    return rng.normal(size=6), K, rng.choice([-1.0, 1.0], size=6), 0.05


# Matrix completion.
def loss_masked_factorisation(U, V, R, mask, lam):
    E = mask * (U @ V.T - R)
    penalty = np.sum(U**2) + np.sum(V**2)
    return np.sum(E**2) / np.sum(mask) + lam * penalty


def gradient_masked_factorisation(U, V, R, mask, lam):
    E = mask * (U @ V.T - R)  # the mask is 0 or 1, so it equals its own square
    G = 2 * E / np.sum(mask)
    return G @ V + 2 * lam * U, G.T @ U + 2 * lam * V


def arguments_masked_factorisation(rng):
    mask = (rng.random((5, 4)) < 0.6).astype(float)
    mask[0, 0] = 1
    return rng.normal(size=(5, 2)), rng.normal(size=(4, 2)), rng.normal(size=(5, 4)), mask, 0.1


# Non-negative matrix factorisation with the generalised KL divergence.
def loss_nmf_kl(W, H, V):
    WH = np.matmul(W, H)
    return np.sum(V * np.log(V / WH) - V + WH)


def gradient_nmf_kl(W, H, V):
    G = 1 - V / np.matmul(W, H)
    return G @ H.T, W.T @ G


def arguments_nmf_kl(rng):
    return rng.uniform(0.5, 2, (5, 2)), rng.uniform(0.5, 2, (2, 6)), rng.uniform(0.5, 4, (5, 6))


# A two-layer network with samples in columns.
def loss_two_layer_columns(W1, b1, W2, b2, X, Y):
    m = Y.shape[1]
    Z1 = np.dot(W1, X) + b1
    A1 = np.tanh(Z1)
    Z2 = np.dot(W2, A1) + b2
    A2 = sigmoid(Z2)
    logprobs = np.multiply(Y, np.log(A2)) + np.multiply(1 - Y, np.log(1 - A2))
    return -np.sum(logprobs) / m


def gradient_two_layer_columns(W1, b1, W2, b2, X, Y):
    m = Y.shape[1]
    A1 = np.tanh(np.dot(W1, X) + b1)
    A2 = sigmoid(np.dot(W2, A1) + b2)
    dZ2 = (A2 - Y) / m
    dW2 = np.dot(dZ2, A1.T)
    db2 = np.sum(dZ2, axis=1, keepdims=True)
    dZ1 = np.dot(W2.T, dZ2) * (1 - A1**2)
    dW1 = np.dot(dZ1, X.T)
    db1 = np.sum(dZ1, axis=1, keepdims=True)
    return dW1, db1, dW2, db2


def arguments_two_layer_columns(rng):
    W1, b1 = rng.normal(size=(4, 3)), rng.normal(size=(4, 1))
    W2, b2 = rng.normal(size=(1, 4)), rng.normal(size=(1, 1))
    return W1, b1, W2, b2, rng.normal(size=(3, 6)), rng.integers(0, 2, (1, 6)).astype(float)


# A residual block with a given dropout mask and a log-cosh loss.
def loss_residual_dropout(W_in, W_out, v, x, target, keep, p):
    hidden = relu(x @ W_in)
    dropped = hidden * keep / (1 - p)
    out = x + dropped @ W_out
    err = out @ v - target
    return np.log(np.cosh(err)).mean()


def gradient_residual_dropout(W_in, W_out, v, x, target, keep, p):
    hidden = relu(x @ W_in)
    dropped = hidden * keep / (1 - p)
    out = x + dropped @ W_out
    d_err = np.tanh(out @ v - target) / len(target)
    d_out = np.outer(d_err, v)
    d_pre = (d_out @ W_out.T) * keep / (1 - p) * (hidden > 0)
    return x.T @ d_pre, dropped.T @ d_out, out.T @ d_err


def arguments_residual_dropout(rng):
    W_in, W_out, v = rng.normal(size=(3, 5)), 0.4 * rng.normal(size=(5, 3)), rng.normal(size=3)
    keep = (rng.random((6, 5)) > 0.25).astype(float)
    return W_in, W_out, v, rng.normal(size=(6, 3)), rng.normal(size=6), keep, 0.25


# A sparse autoencoder with tied weights.
def loss_sparse_autoencoder(W, b_enc, b_dec, X, rho, beta):
    code = sigmoid(X @ W + b_enc)
    X_hat = code @ W.T + b_dec
    reconstruction = 0.5 * np.mean(np.sum((X_hat - X) ** 2, axis=1))
    rho_hat = np.mean(code, axis=0)
    kl = rho * np.log(rho / rho_hat) + (1 - rho) * np.log((1 - rho) / (1 - rho_hat))
    return reconstruction + beta * np.sum(kl)


def gradient_sparse_autoencoder(W, b_enc, b_dec, X, rho, beta):
    n = len(X)
    code = sigmoid(X @ W + b_enc)
    rho_hat = np.mean(code, axis=0)
    delta_out = (code @ W.T + b_dec - X) / n
    sparsity = beta * ((1 - rho) / (1 - rho_hat) - rho / rho_hat) / n
    delta_code = (delta_out @ W + sparsity) * code * (1 - code)
    return X.T @ delta_code + delta_out.T @ code, delta_code.sum(axis=0), delta_out.sum(axis=0)


def arguments_sparse_autoencoder(rng):
    W, b_enc, b_dec = rng.normal(size=(5, 3)), rng.normal(size=3), rng.normal(size=5)
    return W, b_enc, b_dec, rng.normal(size=(7, 5)), 0.1, 3.0


# A linear variational autoencoder with given noise.
def loss_vae(W_mu, W_logvar, W_dec, x, noise):
    mu = x @ W_mu
    logvar = x @ W_logvar
    z = mu + np.exp(0.5 * logvar) * noise
    recon = np.sum((z @ W_dec - x) ** 2)
    kld = -0.5 * np.sum(1 + logvar - mu**2 - np.exp(logvar))
    return (recon + kld) / x.shape[0]


def gradient_vae(W_mu, W_logvar, W_dec, x, noise):
    n = x.shape[0]
    mu = x @ W_mu
    std = np.exp(0.5 * (x @ W_logvar))
    z = mu + std * noise
    d_out = 2 * (z @ W_dec - x) / n
    d_z = d_out @ W_dec.T
    d_mu = d_z + mu / n
    d_logvar = 0.5 * d_z * std * noise + 0.5 * (std**2 - 1) / n
    return x.T @ d_mu, x.T @ d_logvar, z.T @ d_out


def arguments_vae(rng):
    W_mu, W_logvar = rng.normal(size=(4, 2)), 0.3 * rng.normal(size=(4, 2))
    return W_mu, W_logvar, rng.normal(size=(2, 4)), rng.normal(size=(5, 4)), rng.normal(size=(5, 2))


# Layer normalisation before a squared error.
def loss_layer_norm(W, gamma, beta, X, T):
    h = X @ W
    mean = h.mean(axis=-1, keepdims=True)
    var = h.var(axis=-1, keepdims=True)
    h_hat = (h - mean) / np.sqrt(var + 1e-5)
    out = gamma * h_hat + beta
    return np.mean((out - T) ** 2)


def gradient_layer_norm(W, gamma, beta, X, T):
    h = X @ W
    std = np.sqrt(h.var(axis=-1, keepdims=True) + 1e-5)
    h_hat = (h - h.mean(axis=-1, keepdims=True)) / std
    dout = 2 * (gamma * h_hat + beta - T) / T.size
    g = dout * gamma
    dh = (g - g.mean(-1, keepdims=True) - h_hat * (g * h_hat).mean(-1, keepdims=True)) / std
    return X.T @ dh, (dout * h_hat).sum(axis=0), dout.sum(axis=0)


def arguments_layer_norm(rng):
    W, gamma, beta = rng.normal(size=(3, 5)), rng.normal(size=5), rng.normal(size=5)
    return W, gamma, beta, rng.normal(size=(6, 3)), rng.normal(size=(6, 5))


# Skip-gram with negative sampling; the indices repeat.
def loss_skipgram(E_in, E_out, centre, context, negatives):
    v = E_in[centre]
    u_pos = E_out[context]
    u_neg = E_out[negatives]
    pos_score = np.sum(v * u_pos, axis=1)
    neg_score = np.einsum("bd,bkd->bk", v, u_neg)
    return -np.sum(np.log(sigmoid(pos_score))) - np.sum(np.log(sigmoid(-neg_score)))


def gradient_skipgram(E_in, E_out, centre, context, negatives):
    v, u_pos, u_neg = E_in[centre], E_out[context], E_out[negatives]
    d_pos = sigmoid(np.sum(v * u_pos, axis=1))[:, None] - 1
    d_neg = sigmoid(np.einsum("bd,bkd->bk", v, u_neg))
    dE_in, dE_out = np.zeros_like(E_in), np.zeros_like(E_out)
    np.add.at(dE_in, centre, d_pos * u_pos + np.einsum("bk,bkd->bd", d_neg, u_neg))
    np.add.at(dE_out, context, d_pos * v)
    np.add.at(dE_out, negatives, d_neg[:, :, None] * v[:, None, :])
    return dE_in, dE_out


def arguments_skipgram(rng):
    E_in, E_out = rng.normal(size=(5, 3)), rng.normal(size=(5, 3))
    return E_in, E_out, rng.integers(0, 5, 7), rng.integers(0, 5, 7), rng.integers(0, 5, (7, 2))


# Bayesian personalised ranking with item biases.
def loss_bpr(P, Q, bias, user, liked, other):
    item_gap = Q[liked] - Q[other]
    x_uij = (P[user] * item_gap).sum(1) + bias[liked] - bias[other]
    return np.log(1 + np.exp(-x_uij)).mean()


def gradient_bpr(P, Q, bias, user, liked, other):
    item_gap = Q[liked] - Q[other]
    x_uij = (P[user] * item_gap).sum(1) + bias[liked] - bias[other]
    dx = -sigmoid(-x_uij) / len(user)
    dP, dQ, dbias = np.zeros_like(P), np.zeros_like(Q), np.zeros_like(bias)
    np.add.at(dP, user, dx[:, None] * item_gap)
    np.add.at(dQ, liked, dx[:, None] * P[user])
    np.add.at(dQ, other, -dx[:, None] * P[user])
    np.add.at(dbias, liked, dx)
    np.add.at(dbias, other, -dx)
    return dP, dQ, dbias


def arguments_bpr(rng):
    P, Q, bias = rng.normal(size=(4, 2)), rng.normal(size=(6, 2)), rng.normal(size=6)
    liked = rng.integers(0, 6, 9)
    return P, Q, bias, rng.integers(0, 4, 9), liked, (liked + rng.integers(1, 6, 9)) % 6


# The triplet loss under a learnt linear map.
def loss_triplet(L, anchor, positive, negative, margin):
    a, p, n = anchor @ L, positive @ L, negative @ L
    d_ap = np.sum((a - p) ** 2, axis=1)
    d_an = np.sum((a - n) ** 2, axis=1)
    return np.mean(np.clip(d_ap - d_an + margin, 0, None))


def gradient_triplet(L, anchor, positive, negative, margin):
    near, far = anchor - positive, anchor - negative
    near_L, far_L = near @ L, far @ L
    active = (np.sum(near_L**2 - far_L**2, axis=1) + margin > 0)[:, None]
    return 2 * (near.T @ (active * near_L) - far.T @ (active * far_L)) / len(anchor)


def arguments_triplet(rng):
    anchor, positive, negative = rng.normal(size=(3, 7, 4))
    return rng.normal(size=(4, 2)), anchor, positive, negative, 1.0


# InfoNCE on cosine similarities, with the positives on the diagonal.
def loss_info_nce(queries, keys, temperature):
    q = unit_rows(queries)
    k = unit_rows(keys)
    logits = q @ k.T / temperature
    log_partition = np.log(np.exp(logits).sum(axis=1))
    return np.mean(log_partition - np.diag(logits))


def gradient_info_nce(queries, keys, temperature):
    n = len(queries)
    q_norm = np.linalg.norm(queries, axis=1, keepdims=True)
    k_norm = np.linalg.norm(keys, axis=1, keepdims=True)
    q, k = queries / q_norm, keys / k_norm
    d_cos = (softmax(q @ k.T / temperature) - np.eye(n)) / (n * temperature)
    dq, dk = d_cos @ k, d_cos.T @ q
    d_queries = (dq - q * np.sum(dq * q, axis=1, keepdims=True)) / q_norm
    d_keys = (dk - k * np.sum(dk * k, axis=1, keepdims=True)) / k_norm
    return d_queries, d_keys


def arguments_info_nce(rng):
    return rng.normal(size=(5, 3)), rng.normal(size=(5, 3)), 0.5


# Gaussian regression in which the variance depends on covariates too.
def loss_heteroscedastic(beta, gamma, X, Z, y):
    mu = X @ beta
    sigma2 = np.exp(Z @ gamma)
    log_density = -0.5 * np.log(2 * np.pi * sigma2) - (y - mu) ** 2 / (2 * sigma2)
    return -log_density.sum()


def gradient_heteroscedastic(beta, gamma, X, Z, y):
    r = y - X @ beta
    sigma2 = np.exp(Z @ gamma)
    return -X.T @ (r / sigma2), 0.5 * Z.T @ (1 - r**2 / sigma2)


def arguments_heteroscedastic(rng):
    beta, gamma = rng.normal(size=3), 0.4 * rng.normal(size=2)
    return beta, gamma, rng.normal(size=(8, 3)), rng.normal(size=(8, 2)), rng.normal(size=8)


# A multivariate Gaussian with a factor-analysis covariance.
def loss_factor_analysis(mu, F, log_psi, X):
    n, d = X.shape
    Sigma = F @ F.T + np.diag(np.exp(log_psi))
    centred = X - mu
    S = centred.T @ centred / n
    logdet = np.log(np.linalg.det(Sigma))
    return 0.5 * (d * np.log(2 * np.pi) + logdet + np.trace(np.linalg.inv(Sigma) @ S))


def gradient_factor_analysis(mu, F, log_psi, X):
    psi = np.exp(log_psi)
    precision = np.linalg.inv(F @ F.T + np.diag(psi))
    centred = X - mu
    S = centred.T @ centred / len(X)
    G = 0.5 * (precision - precision @ S @ precision)
    return -precision @ centred.mean(axis=0), 2 * G @ F, np.diag(G) * psi


def arguments_factor_analysis(rng):
    mu, F, log_psi = rng.normal(size=4), rng.normal(size=(4, 2)), 0.3 * rng.normal(size=4)
    return mu, F, log_psi, rng.normal(size=(7, 4))


# A mixture of Gaussians in one dimension.
def loss_gaussian_mixture(logits, means, sds, x):
    weights = softmax(logits)
    z = (x[:, np.newaxis] - means) / sds
    densities = np.exp(-(z**2) / 2) / (np.sqrt(2 * np.pi) * sds)
    likelihood = densities @ weights
    return -np.mean(np.log(likelihood))


def gradient_gaussian_mixture(logits, means, sds, x):
    weights = softmax(logits)
    z = (x[:, np.newaxis] - means) / sds
    joint = weights * np.exp(-(z**2) / 2) / sds
    resp = joint / joint.sum(axis=1, keepdims=True)
    d_logits = weights - resp.mean(axis=0)
    d_means = -np.mean(resp * z, axis=0) / sds
    d_sds = np.mean(resp * (1 - z**2), axis=0) / sds
    return d_logits, d_means, d_sds


def arguments_gaussian_mixture(rng):
    return rng.normal(size=3), rng.normal(size=3), rng.uniform(0.6, 1.5, 3), rng.normal(size=8)


# Cox's partial likelihood; subjects are sorted from the longest survival to the shortest.
def loss_cox(beta, X, event):
    log_hazard = X @ beta
    at_risk = np.cumsum(np.exp(log_hazard))
    return -np.sum(event * (log_hazard - np.log(at_risk)))


def gradient_cox(beta, X, event):
    hazard = np.exp(X @ beta)
    at_risk = np.cumsum(hazard)
    baseline = np.cumsum((event / at_risk)[::-1])[::-1]
    return X.T @ (hazard * baseline - event)


def arguments_cox(rng):
    event = (rng.random(8) < 0.7).astype(float)
    event[-1] = 1
    return 0.5 * rng.normal(size=3), rng.normal(size=(8, 3)), event


# The k-means objective.
def loss_kmeans(centroids, points):
    diff = points[:, None, :] - centroids[None, :, :]
    sq_dist = (diff**2).sum(axis=2)
    return sq_dist.min(axis=1).mean()


def gradient_kmeans(centroids, points):
    sq_dist = ((points[:, None, :] - centroids[None, :, :]) ** 2).sum(axis=2)
    assigned = np.eye(len(centroids))[sq_dist.argmin(axis=1)]
    return 2 * assigned.T @ (assigned @ centroids - points) / len(points)


def arguments_kmeans(rng):
    return rng.normal(size=(3, 2)), rng.normal(size=(9, 2))


CASES = {
    "ridge": (loss_ridge, gradient_ridge, arguments_ridge, (0, 1)),
    "logistic_columns": (
        loss_logistic_columns,
        gradient_logistic_columns,
        arguments_logistic_columns,
        (0, 1),
    ),
    "poisson": (loss_poisson, gradient_poisson, arguments_poisson, (0,)),
    "gamma_deviance": (
        loss_gamma_deviance,
        gradient_gamma_deviance,
        arguments_gamma_deviance,
        (0,),
    ),
    "softmax_regression": (
        loss_softmax_regression,
        gradient_softmax_regression,
        arguments_softmax_regression,
        (0, 1),
    ),
    "huber": (loss_huber, gradient_huber, arguments_huber, (0,)),
    "student_t": (loss_student_t, gradient_student_t, arguments_student_t, (0, 1)),
    "pinball": (loss_pinball, gradient_pinball, arguments_pinball, (0, 1)),
    "elastic_net": (loss_elastic_net, gradient_elastic_net, arguments_elastic_net, (0,)),
    "group_lasso": (loss_group_lasso, gradient_group_lasso, arguments_group_lasso, (0,)),
    "total_variation": (
        loss_total_variation,
        gradient_total_variation,
        arguments_total_variation,
        (0,),
    ),
    "squared_hinge": (loss_squared_hinge, gradient_squared_hinge, arguments_squared_hinge, (0, 1)),
    "multiclass_hinge": (
        loss_multiclass_hinge,
        gradient_multiclass_hinge,
        arguments_multiclass_hinge,
        (0,),
    ),
    "kernel_logistic": (
        loss_kernel_logistic,
        gradient_kernel_logistic,
        arguments_kernel_logistic,
        (0,),
    ),
    "masked_factorisation": (
        loss_masked_factorisation,
        gradient_masked_factorisation,
        arguments_masked_factorisation,
        (0, 1),
    ),
    "nmf_kl": (loss_nmf_kl, gradient_nmf_kl, arguments_nmf_kl, (0, 1)),
    "two_layer_columns": (
        loss_two_layer_columns,
        gradient_two_layer_columns,
        arguments_two_layer_columns,
        (0, 1, 2, 3),
    ),
    "residual_dropout": (
        loss_residual_dropout,
        gradient_residual_dropout,
        arguments_residual_dropout,
        (0, 1, 2),
    ),
    "sparse_autoencoder": (
        loss_sparse_autoencoder,
        gradient_sparse_autoencoder,
        arguments_sparse_autoencoder,
        (0, 1, 2),
    ),
    "vae": (loss_vae, gradient_vae, arguments_vae, (0, 1, 2)),
    "layer_norm": (loss_layer_norm, gradient_layer_norm, arguments_layer_norm, (0, 1, 2)),
    "skipgram": (loss_skipgram, gradient_skipgram, arguments_skipgram, (0, 1)),
    "bpr": (loss_bpr, gradient_bpr, arguments_bpr, (0, 1, 2)),
    "triplet": (loss_triplet, gradient_triplet, arguments_triplet, (0,)),
    "info_nce": (loss_info_nce, gradient_info_nce, arguments_info_nce, (0, 1)),
    "heteroscedastic": (
        loss_heteroscedastic,
        gradient_heteroscedastic,
        arguments_heteroscedastic,
        (0, 1),
    ),
    "factor_analysis": (
        loss_factor_analysis,
        gradient_factor_analysis,
        arguments_factor_analysis,
        (0, 1, 2),
    ),
    "gaussian_mixture": (
        loss_gaussian_mixture,
        gradient_gaussian_mixture,
        arguments_gaussian_mixture,
        (0, 1, 2),
    ),
    "cox": (loss_cox, gradient_cox, arguments_cox, (0,)),
    "kmeans": (loss_kmeans, gradient_kmeans, arguments_kmeans, (0,)),
}
