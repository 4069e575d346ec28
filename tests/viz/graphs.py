"""The graphs that the tests draw, and ways to read a picture."""

from xml.etree import ElementTree

import numpy as np

import minigrad as mg
from minigrad import nn
from tests.helpers import leaf

SVG = "{http://www.w3.org/2000/svg}"
X = np.array([[1, 0.5], [1, -1], [1, 2], [1, -0.3]])
y = np.array([[1.0], [0], [0], [1]])
NAMES = {"X": X, "y": y}
AWKWARD = [
    *("a\\", "<a> <b>", "fc:w", "{x", '"q"', "</script><b>", "ŷ", "a|b|c"),
    *("\\N", "a&b", "&lt;", "$x $story", "<!--", "_0_", "a*b-c.T"),
]
# With a joiner, a wide space and a non-joiner. An image needs a font for each script.
SCRIPTS = [
    *("权重", "👩\u200d🔬", "重\u3000み", "وزن\u200cها"),
]


def logistic(weights=((0.2,), (-0.4,)), sigmoid=mg.sigmoid):
    """The hand-written loss, its weights and its probabilities."""
    w = leaf(weights, name="w")
    p = sigmoid(X @ w).named("ŷ")
    return -(y * mg.log(p) + (1 - y) * mg.log(1 - p)).mean(), w, p


def mlp():
    rng = np.random.default_rng(0)
    model, rows = nn.MLP([8, 16, 1], rng=0), rng.normal(size=(32, 8))
    return nn.binary_cross_entropy(model(rows), rng.integers(2, size=32)), model, rows


def chain(length, start):
    for _ in range(length):
        start = start + 1.0
    return start


def groups(picture, kind):
    """The lines of text in each "node", "edge" or "cluster" of the rendered picture."""
    drawn = ElementTree.fromstring(picture.svg()).iter(f"{SVG}g")
    found = [g for g in drawn if g.get("class") == kind]
    if kind == "node":  # in order of computation
        found.sort(key=lambda g: int(g.get("id").removeprefix("n")))
    return [[text.text for text in g.iter(f"{SVG}text")] for g in found]


def nodes(picture):
    return {lines[0]: lines[1:] for lines in groups(picture, "node")}


def edges(picture):
    return [" ".join(lines).strip() for lines in groups(picture, "edge")]
