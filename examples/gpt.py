"""A small GPT learns text a character at a time, and then writes some.

Usage: python examples/gpt.py [TEXT_FILE]

With no file it reads sentences from a tiny grammar, in which a verb must agree with its subject.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import minigrad as mg
from minigrad import nn, optim

CONTEXT, WIDTH, HEADS, BLOCKS = 32, 48, 4, 2
SENTENCES = [
    f"the {animal}{plural} by the {place} {verb}{'' if plural else 's'} {when}."
    for animal in ("cat", "heron", "otter", "goat", "owl")
    for plural in ("", "s")
    for place in ("mill", "river", "barn", "gate")
    for verb in ("sleep", "sing", "hunt", "wait")
    for when in ("at dawn", "all day", "in winter")
]


class Block(nn.Module):
    def __init__(self, rng):
        self.attend = nn.Sequential(
            nn.LayerNorm(WIDTH, dtype=np.float32),
            nn.SelfAttention(WIDTH, HEADS, causal=True, rng=rng, dtype=np.float32),
        )
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH, dtype=np.float32),
            nn.Linear(WIDTH, 4 * WIDTH, rng=rng, dtype=np.float32),
            nn.GELU(),
            nn.Linear(4 * WIDTH, WIDTH, rng=rng, dtype=np.float32),
        )

    def forward(self, x):
        x = x + self.attend(x)
        return x + self.feed_forward(x)


class GPT(nn.Module):
    def __init__(self, tokens, rng):
        self.tokens = nn.Embedding(tokens, WIDTH, rng=rng, dtype=np.float32)
        self.places = nn.Embedding(CONTEXT, WIDTH, rng=rng, dtype=np.float32)
        self.blocks = nn.Sequential(*(Block(rng) for _ in range(BLOCKS)))
        self.norm = nn.LayerNorm(WIDTH, dtype=np.float32)
        self.head = nn.Linear(WIDTH, tokens, rng=rng, dtype=np.float32)

    def forward(self, ids):
        """At each place, the probabilities of the next character."""
        x = self.tokens(ids) + self.places(np.arange(ids.shape[1]))
        return mg.softmax(self.head(self.norm(self.blocks(x))))


def sample(model, ids, length, rng, temperature=0.7):
    """Draw so many more ids, each given the last few."""
    ids = list(ids)
    for _ in range(length):
        p = model.predict_output(np.array([ids[-CONTEXT:]]))[0, -1] ** (1 / temperature)
        ids.append(rng.choice(len(p), p=p / p.sum()))
    return ids[-length:]


def main(text=None, epochs=3):
    rng = np.random.default_rng(0)
    text = text or "\n".join(rng.choice(SENTENCES, 1000))
    alphabet, ids = np.unique(list(text), return_inverse=True)
    windows = rng.permutation(sliding_window_view(ids, CONTEXT + 1))[:4000]
    (X, held_X), (y, held_y) = (
        np.split(part, [len(windows) * 9 // 10]) for part in (windows[:, :-1], windows[:, 1:])
    )

    model = GPT(len(alphabet), rng)
    mg.fit(
        model,
        X,
        y,
        optim.AdamW(model.parameters(), lr=0.01),
        epochs=epochs,
        batch_size=16,
        validation=(held_X, held_y),
        schedule=lambda epoch: 1 - epoch / epochs,
        clip=1.0,
        callback=lambda history: print(history.latest()),
        rng=rng,
        progress=False,
    )
    first_line = ids[: text.find("\n") + 1 or CONTEXT]
    written = "".join(alphabet[sample(model, first_line, 400, rng)])
    print(f"\n{written}")
    return written


if __name__ == "__main__":
    main(*(Path(file).read_text(encoding="utf-8") for file in sys.argv[1:2]))
