"""A training step in PyTorch and in JAX, for a copy of any of the course's models."""

from itertools import cycle

import course_models as ours
import numpy as np

from minigrad import nn

RATE = 1e-3


def torch_twin(model):
    """The same model from PyTorch's stock layers."""
    import torch

    def loaded(layer, **arrays):
        state = {name: torch.tensor(x.numpy()) for name, x in arrays.items() if x is not None}
        layer.to(next(iter(state.values())).dtype).load_state_dict(state, strict=False)
        return layer

    class Wired(torch.nn.Module):
        def __init__(self, wiring, **parts):
            super().__init__()
            self.wiring, self.parts = wiring, torch.nn.ModuleDict(parts)

        def forward(self, x):
            return self.wiring(x, **self.parts)

    def attend(x, qkv, output):
        q, k, v = qkv(x).unflatten(2, (3, model.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return output(mixed.transpose(1, 2).flatten(2))

    def block(x, first, second, attention, up, gelu, down):
        x = x + attention(first(x))
        return x + down(gelu(up(second(x))))

    def gpt(ids, embedding, places, blocks, norm, head):
        return head(norm(blocks(embedding(ids) + places(torch.arange(ids.shape[1])))))

    def linear(weight, bias):
        return loaded(torch.nn.Linear(*weight.shape, bias is not None), weight=weight.T, bias=bias)

    own = dict(model.named_parameters())
    parts = {k: torch_twin(x) for k, x in vars(model).items() if isinstance(x, nn.Module)}
    match model:
        case nn.Sequential():
            return torch.nn.Sequential(*parts.values())
        case nn.Linear():
            return linear(model.weight, model.bias)
        case nn.Embedding():
            return loaded(torch.nn.Embedding(*model.weight.shape), **own)
        case nn.BatchNorm1d() | nn.LayerNorm():
            return loaded(getattr(torch.nn, type(model).__name__)(model.weight.size), **own)
        case nn.Conv2d():
            c_out, c_in, *kernel = model.weight.shape
            return loaded(torch.nn.Conv2d(c_in, c_out, kernel, padding=model.padding), **own)
        case nn.MaxPool2d():
            return torch.nn.MaxPool2d(model.kernel_size)
        case nn.GELU():
            return torch.nn.GELU("tanh")
        case nn.LSTM():
            layer = torch.nn.LSTM(len(model.weight_ih), len(model.weight_hh), batch_first=True)
            return loaded(layer, **{f"{name}_l0": p.T for name, p in own.items()})
        case nn.SelfAttention():
            three = model.query, model.key, model.value
            weight, bias = np.hstack([x.weight for x in three]), np.hstack([x.bias for x in three])
            return Wired(attend, qkv=linear(weight, bias), output=parts["output"])
        case ours.Block():
            first, second = map(torch_twin, model.norms)
            return Wired(block, first=first, second=second, **parts)
        case ours.GPT():
            return Wired(gpt, **parts)
        case ours.CharacterLSTM():
            return Wired(lambda ids, embedding, lstm, head: head(lstm(embedding(ids))[0]), **parts)
    return getattr(torch.nn, type(model).__name__)()


def torch_step(model, batches, clip, channels_last=False):
    import torch

    def laid_out(x):
        return x.to(memory_format=torch.channels_last) if channels_last else x

    twin = laid_out(torch_twin(model))
    supply = cycle([(laid_out(torch.from_numpy(X)), torch.tensor(y.ravel())) for X, y in batches])
    parameters = list(twin.parameters())
    adam = torch.optim.Adam(parameters, RATE, fused=True)

    def step():
        X, y = next(supply)
        adam.zero_grad()
        loss = torch.nn.functional.cross_entropy(twin(X).flatten(0, -2), y)
        loss.backward()
        if clip:
            torch.nn.utils.clip_grad_norm_(parameters, clip, foreach=True)
        adam.step()
        return loss.item()

    return step


def jax_forward(model, own, x, statistics):
    """`model` on `x`. `own(p)` is JAX's array for the tensor `p`. Images have channels last."""
    import jax
    import jax.numpy as jnp

    def run(part, x):
        return jax_forward(part, own, x, statistics)

    def lstm_step(state, drive):
        i, f, g, o = jnp.split(drive + state[0] @ own(model.weight_hh), 4, 1)
        c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    match model:
        case nn.Sequential():
            for layer in model:
                x = run(layer, x)
            return x
        case nn.Linear():
            return x @ own(model.weight) + (0 if model.bias is None else own(model.bias))
        case nn.Embedding():
            return own(model.weight)[x]
        case nn.Flatten():
            return (x.transpose(0, 3, 1, 2) if x.ndim == 4 else x).reshape(len(x), -1)
        case nn.BatchNorm1d() | nn.LayerNorm():
            axis = -1 if isinstance(model, nn.LayerNorm) else 0
            mean, variance = x.mean(axis, keepdims=True), x.var(axis, keepdims=True)
            statistics += [] if axis else [mean, variance]
            return (x - mean) * jax.lax.rsqrt(variance + 1e-5) * own(model.weight) + own(model.bias)
        case nn.Conv2d():
            layout, weight = ("NHWC", "OIHW", "NHWC"), own(model.weight)
            out = jax.lax.conv_general_dilated(x, weight, (1, 1), "SAME", dimension_numbers=layout)
            return out + own(model.bias)
        case nn.MaxPool2d():
            return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, *[(1, 2, 2, 1)] * 2, "VALID")
        case nn.LSTM():
            drive = x.swapaxes(0, 1) @ own(model.weight_ih) + own(model.bias_ih)
            start = jnp.zeros((len(x), len(model.weight_hh)))
            _, hs = jax.lax.scan(lstm_step, (start, start), drive + own(model.bias_hh))
            return hs.swapaxes(0, 1)
        case nn.SelfAttention():
            three = model.query, model.key, model.value
            q, k, v = (run(part, x).reshape(*x.shape[:2], model.heads, -1) for part in three)
            mixed = jax.nn.dot_product_attention(q, k, v, is_causal=True)
            return run(model.output, mixed.reshape(x.shape))
        case ours.Block():
            x = x + run(model.attention, run(model.norms[0], x))
            return x + run(model.down, jax.nn.gelu(run(model.up, run(model.norms[1], x))))
        case ours.GPT():
            x = run(model.blocks, run(model.embedding, x) + own(model.places.weight))
            return run(model.head, run(model.norm, x))
        case ours.CharacterLSTM():
            return run(model.head, run(model.lstm, run(model.embedding, x)))
    return {nn.ReLU: jax.nn.relu, nn.Tanh: jnp.tanh}[type(model)](x)


def jax_step(model, batches, clip):
    import jax
    import jax.numpy as jnp

    parameters, each = model.parameters(), jax.tree.map
    batches = each(lambda x: jnp.array(np.moveaxis(x, 1, -1) if x.ndim == 4 else x), batches)
    supply = cycle(batches)

    def cost(weights, X, y):
        own, statistics = dict(zip(parameters, weights, strict=True)).get, []
        logs = jax.nn.log_softmax(jax_forward(model, own, X, statistics))
        return -jnp.take_along_axis(logs, y[..., None], -1).mean(), statistics

    def update(state, X, y):
        weights, means, squares, running, t = state
        (loss, statistics), gs = jax.value_and_grad(cost, has_aux=True)(weights, X, y)
        if clip:
            factor = jnp.minimum(clip / (jnp.sqrt(sum(jnp.vdot(g, g) for g in gs)) + 1e-6), 1)
            gs = [g * factor for g in gs]
        means = each(lambda m, g: 0.9 * m + 0.1 * g, means, gs)
        squares = each(lambda s, g: 0.999 * s + 0.001 * g * g, squares, gs)

        def moved(w, m, s):
            return w - RATE * m / (1 - 0.9**t) / (jnp.sqrt(s / (1 - 0.999**t)) + 1e-8)

        running = each(lambda old, new: 0.9 * old + 0.1 * new, running, statistics)
        return (each(moved, weights, means, squares), means, squares, running, t + 1), loss

    weights = [jnp.array(p.numpy()) for p in parameters]
    running = jax.eval_shape(cost, weights, *batches[0])[1]
    state = weights, *each(jnp.zeros_like, (weights, weights, running)), jnp.float32(1)
    compiled = jax.jit(update, donate_argnums=0)

    def step():
        nonlocal state
        state, loss = compiled(state, *next(supply))
        return float(loss)

    return step
