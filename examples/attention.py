"""One block of self-attention learns to reverse a sequence.

Usage: python examples/attention.py

The model is a plain NumPy function of a dict of arrays, and `mg.value_and_grad` does the rest.
"""

import numpy as np

import minigrad as mg

SYMBOLS, LENGTH, WIDTH, HEADS = 8, 6, 16, 2


def initial_parameters(rng):
    def normal(*shape):
        return rng.normal(0, WIDTH**-0.5, shape)

    return {
        "symbols": normal(SYMBOLS, WIDTH),
        "places": normal(LENGTH, WIDTH),
        **{name: normal(HEADS, WIDTH, WIDTH // HEADS) for name in ("query", "key", "value", "mix")},
        "readout": normal(WIDTH, SYMBOLS),
    }


def normalise(x):
    return (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-5)


def logits(params, sequences):
    """For each place of each sequence, a score for each symbol."""
    x = params["symbols"][sequences] + params["places"]
    scaled = normalise(x)
    q, k, v = (np.einsum("ntw,hwd->nhtd", scaled, params[p]) for p in ("query", "key", "value"))
    scores = np.exp(q @ k.mT / np.sqrt(WIDTH // HEADS))
    attention = scores / scores.sum(axis=-1, keepdims=True)  # recognised as a softmax
    x = x + np.einsum("nhtd,hwd->ntw", attention @ v, params["mix"])
    return normalise(x) @ params["readout"]


def loss(params, sequences):
    logs = mg.log_softmax(logits(params, sequences))
    return -np.take_along_axis(logs, sequences[:, ::-1, None], axis=-1).mean()


def main(steps=300):
    rng = np.random.default_rng(0)
    params = initial_parameters(rng)
    for step in range(steps):
        value, gradient = mg.value_and_grad(loss)(params, rng.integers(SYMBOLS, size=(32, LENGTH)))
        params = {name: params[name] - 0.5 * gradient[name] for name in params}
        if step % 50 == 0:
            print(f"step {step:3}: loss {value:.4f}")

    fresh = rng.integers(SYMBOLS, size=(500, LENGTH))
    answers = logits(params, fresh).argmax(axis=-1)
    accuracy = np.mean((answers == fresh[:, ::-1]).all(axis=1))
    print(f"{fresh[0]} gives {answers[0]}. New sequences reversed exactly: {accuracy:.1%}")
    return accuracy


if __name__ == "__main__":
    main()
