"""The five models of a first deep-learning course, in minigrad. Each gives logits."""

from functools import partial
from itertools import pairwise

import numpy as np

from minigrad import nn


def character_mlp(options, tokens=27, context=3, width=10, hidden=200):
    return nn.Sequential(
        nn.Embedding(tokens, width, **options),
        nn.Flatten(),
        nn.Linear(context * width, hidden, bias=False, **options),
        nn.BatchNorm1d(hidden, dtype=options["dtype"]),
        nn.Tanh(),
        nn.Linear(hidden, tokens, **options),
    )


def cnn(options, side=8, kernel=3, channels=(1, 6, 16), hidden=64):
    layers = []
    for c_in, c_out in pairwise(channels):
        convolution = nn.Conv2d(c_in, c_out, kernel, padding=kernel // 2, **options)
        layers += [convolution, nn.ReLU(), nn.MaxPool2d(2)]
        side //= 2
    return nn.Sequential(
        *layers,
        nn.Flatten(),
        nn.Linear(channels[-1] * side * side, hidden, **options),
        nn.ReLU(),
        nn.Linear(hidden, 10, **options),
    )


class CharacterLSTM(nn.Module):
    def __init__(self, options, tokens=65, context=32, width=32, hidden=128):
        self.embedding = nn.Embedding(tokens, width, **options)
        self.lstm = nn.LSTM(width, hidden, **options)
        self.head = nn.Linear(hidden, tokens, **options)

    def forward(self, ids):
        return self.head(self.lstm(self.embedding(ids))[0])


class Block(nn.Module):
    def __init__(self, options, width, heads):
        self.norms = [nn.LayerNorm(width, dtype=options["dtype"]) for _ in range(2)]
        self.attention = nn.SelfAttention(width, heads, causal=True, **options)
        self.up = nn.Linear(width, 4 * width, **options)
        self.gelu = nn.GELU()
        self.down = nn.Linear(4 * width, width, **options)

    def forward(self, x):
        x = x + self.attention(self.norms[0](x))
        return x + self.down(self.gelu(self.up(self.norms[1](x))))


class GPT(nn.Module):
    def __init__(self, options, tokens=65, context=32, width=64, heads=4, blocks=2):
        self.embedding = nn.Embedding(tokens, width, **options)
        self.places = nn.Embedding(context, width, **options)
        self.blocks = nn.Sequential(*(Block(options, width, heads) for _ in range(blocks)))
        self.norm = nn.LayerNorm(width, dtype=options["dtype"])
        self.head = nn.Linear(width, tokens, **options)

    def forward(self, ids):
        x = self.embedding(ids) + self.places(np.arange(ids.shape[1]))
        return self.head(self.norm(self.blocks(x)))


def build(make, rows, dtype=np.float32, seed=0, **sizes):
    """A model, with so many random rows for it and their labels."""
    rng = np.random.default_rng(seed)
    model = make({"rng": rng, "dtype": dtype}, **sizes)
    if make is cnn:
        side, channels = sizes.get("side", 8), sizes.get("channels", [1])[0]
        return model, rng.random((rows, channels, side, side), dtype), rng.integers(10, size=rows)
    is_mlp = make is character_mlp
    shape = (rows, sizes.get("context", 3 if is_mlp else 32))
    ids = partial(rng.integers, sizes.get("tokens", 27 if is_mlp else 65))
    return model, ids(size=shape), ids(size=rows if is_mlp else shape)
