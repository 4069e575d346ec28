"""Training in JAX at its fastest: every epoch and every step inside `lax.scan`."""

import jax
import jax.numpy as jnp
import numpy as np
from loops import LR, layers

jax.config.update("jax_enable_x64", True)


def logits(weights, x, activation=jax.nn.relu, skip=False):
    *hidden, (w, b) = layers(weights)
    for w_hidden, b_hidden in hidden:
        h = activation(x @ w_hidden + b_hidden)
        x = x + h if skip and x.shape == h.shape else h
    return x @ w + b


def scores(z, y):
    if z.shape[1] == 1:
        return jnp.mean(jnp.logaddexp(0, z) - y * z), jnp.mean((z >= 0) == (y >= 0.5))
    chosen = y == jnp.arange(z.shape[1])
    return -jnp.sum(chosen * jax.nn.log_softmax(z)) / len(z), jnp.mean(z.argmax(1) == y[:, 0])


def trainer(optimizer, batch_size, **model):
    """A function of (weights, X, y, orders) that gives the new weights and each epoch's scores."""

    @jax.jit
    def train(weights, X, y, orders):
        def step(state, batch):
            weights, means, squares, t = state
            loss = lambda w: scores(logits(w, batch[0], **model), batch[1])[0]  # noqa: E731
            gradients, t = jax.grad(loss)(weights), t + 1
            if optimizer == "Adam":
                means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradients)
                squares = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, squares, gradients)
                first, second = (1 - beta**t for beta in (0.9, 0.999))
                first, second = first.astype(X.dtype), second.astype(X.dtype)
                gradients = jax.tree.map(
                    lambda m, s: m / first / (jnp.sqrt(s / second) + 1e-8), means, squares
                )
            weights = jax.tree.map(lambda w, g: w - LR * g, weights, gradients)
            return (weights, means, squares, t), None

        def epoch(state, order):
            order = order.reshape(-1, batch_size)
            state, _ = jax.lax.scan(step, state, (X[order], y[order]))
            return state, scores(logits(state[0], X, **model), y)

        zeros = jax.tree.map(jnp.zeros_like, weights) if optimizer == "Adam" else None
        state, history = jax.lax.scan(epoch, (weights, zeros, zeros, jnp.float64(0)), orders)
        return state[0], history

    def run(weights, X, y, epochs):
        # NumPy's shuffle is many times faster than JAX's own, and gives minigrad's batches.
        orders = np.tile(np.arange(len(X)), (epochs, 1))
        np.random.default_rng(0).permuted(orders, axis=1, out=orders)
        return jax.block_until_ready(train(weights, X, y, orders))

    return run
