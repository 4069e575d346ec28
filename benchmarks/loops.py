"""The same hand-written training loop in each library.

Each takes starting weights [W₁, b₁, W₂, …] and an optimizer's name, and returns two functions:
one takes a step on a batch, and the other gives the present weights. Each imports its own library,
so that timing a whole process charges it for no other.
"""

import numpy as np

LR = 1e-3


def layers(weights):
    return list(zip(weights[::2], weights[1::2], strict=True))


def logits(weights, x, relu):
    *hidden, (w, b) = layers(weights)
    for w_hidden, b_hidden in hidden:
        x = relu(x @ w_hidden + b_hidden)
    return x @ w + b


def numpy_update(arrays, optimizer):
    """In-place SGD or Adam, for the libraries that bring no optimizer of their own."""
    moments = [(np.zeros_like(w), np.zeros_like(w)) for w in arrays if optimizer == "Adam"]
    steps = 0

    def sgd(gradients):
        for w, g in zip(arrays, gradients, strict=True):
            w -= LR * g

    def adam(gradients):
        nonlocal steps
        steps += 1
        for w, g, (mean, square) in zip(arrays, gradients, moments, strict=True):
            mean *= 0.9
            mean += 0.1 * g
            square *= 0.999
            square += 0.001 * g * g
            w -= LR / (1 - 0.9**steps) * mean / (np.sqrt(square / (1 - 0.999**steps)) + 1e-8)

    return adam if optimizer == "Adam" else sgd


def minigrad_model(weights):
    from minigrad import nn

    sizes = [len(weights[0]), *map(len, weights[1::2])]
    dtype = weights[0].dtype
    is_linear = len(sizes) == 2
    model = (
        nn.LogisticRegression(sizes[0], dtype=dtype) if is_linear else nn.MLP(sizes, dtype=dtype)
    )
    model.load_state_dict(dict(zip(model.state_dict(), weights, strict=True)))
    return model


def with_minigrad(weights, optimizer):
    from minigrad import nn, optim

    model = minigrad_model(weights)
    update = getattr(optim, optimizer)(model.parameters(), lr=LR)

    def step(X, y):
        update.zero_grad()
        nn.binary_cross_entropy(model(X), y).backward()
        update.step()

    return step, lambda: list(model.state_dict().values())


def with_pytorch(weights, optimizer):
    import torch
    from torch import nn

    modules = []
    for w, b in layers(weights):
        linear = nn.Linear(*w.shape)
        linear.weight.data, linear.bias.data = torch.tensor(w.T.copy()), torch.tensor(b)
        modules += [linear, nn.ReLU()]
    model = nn.Sequential(*modules[:-1]) if len(modules) > 2 else modules[0]
    update = getattr(torch.optim, optimizer)(model.parameters(), lr=LR, fused=True)

    def step(X, y):
        update.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(model(X), y).backward()
        update.step()

    return step, lambda: [p.detach().numpy().T for p in model.parameters()]


def with_hips(weights, optimizer):
    import autograd
    import autograd.numpy as anp

    def loss(params, X, y):
        z = logits(params, X, lambda x: anp.maximum(x, 0))
        return anp.mean(anp.logaddexp(0, z) - y * z)

    arrays = [w.copy() for w in weights]
    update, gradient = numpy_update(arrays, optimizer), autograd.grad(loss)
    return lambda X, y: update(gradient(arrays, X, y)), lambda: arrays


def with_mygrad(weights, optimizer):
    import mygrad
    from mygrad.nnet.activations import relu

    mygrad.turn_memory_guarding_off()
    params = [mygrad.tensor(w) for w in weights]
    update = numpy_update([p.data for p in params], optimizer)

    def step(X, y):
        z = logits(params, X, relu)
        mygrad.mean(mygrad.logaddexp(0, z) - y * z).backward()
        update([p.grad for p in params])

    return step, lambda: [p.data for p in params]


def with_numpy(weights, optimizer):
    arrays = [w.copy() for w in weights]
    update, pairs = numpy_update(arrays, optimizer), layers(arrays)

    def step(X, y):
        inputs = [X]
        for w, b in pairs[:-1]:
            inputs.append(np.maximum(inputs[-1] @ w + b, 0))
        w, b = pairs[-1]
        delta = (1 / (1 + np.exp(-(inputs[-1] @ w + b))) - y) / len(X)
        gradients = []
        for (w, _), a in zip(pairs[::-1], inputs[::-1], strict=True):
            gradients[:0] = a.T @ delta, delta.sum(axis=0)
            if a is not X:
                delta = (delta @ w.T) * (a > 0)
        update(gradients)

    return step, lambda: arrays


LOOPS = {
    "minigrad": with_minigrad,
    "PyTorch": with_pytorch,
    "HIPS autograd": with_hips,
    "MyGrad": with_mygrad,
    "NumPy by hand": with_numpy,
}

# Layer sizes, batch size and dtype.
WORKLOADS = {
    "8-1": ([8, 1], 32, np.float64),
    "8-16-1": ([8, 16, 1], 32, np.float64),
    "64-128-1": ([64, 128, 1], 64, np.float32),
    "784-512-512-1": ([784, 512, 512, 1], 256, np.float32),
}


def problem(sizes, rows, dtype):
    """Starting weights, features, and labels that depend on the features."""
    rng = np.random.default_rng(0)
    weights = []
    for n_in, n_out in zip(sizes, sizes[1:], strict=False):  # noqa: RUF007
        weights += [rng.normal(0, (2 / n_in) ** 0.5, (n_in, n_out)), np.zeros(n_out)]
    X = rng.normal(size=(rows, sizes[0]))
    y = X[:, :1] + rng.normal(size=(rows, 1)) > 0
    return [w.astype(dtype) for w in weights], X.astype(dtype), y.astype(dtype)
