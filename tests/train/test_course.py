"""Each of the five course models goes through fit, a checkpoint, a resumed run and gradcheck."""

import runpy

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn, optim
from tests.helpers import ROOT, close

COURSE = runpy.run_path(str(ROOT / "benchmarks" / "course_models.py"))
SMALL = {
    "character MLP": ("character_mlp", {"tokens": 5, "width": 2, "hidden": 4}),
    "digits CNN": ("cnn", {"channels": (1, 2, 3), "hidden": 4}),
    "LeNet": ("cnn", {"side": 28, "kernel": 5, "channels": (1, 2, 1), "hidden": 3}),
    "LSTM": ("CharacterLSTM", {"tokens": 5, "context": 4, "width": 2, "hidden": 3}),
    "GPT": ("GPT", {"tokens": 5, "context": 4, "width": 4, "heads": 2}),
}


def build(name, dtype, seed=0):
    make, sizes = SMALL[name]
    logits, X, y = COURSE["build"](COURSE[make], 12, dtype, seed, **sizes)
    model = nn.Sequential(logits, nn.Softmax())
    return (model, optim.Adam(model.parameters(), 0.01), np.random.default_rng(seed)), X, y


@pytest.mark.parametrize("name", SMALL)
def test_a_resumed_run_is_the_unbroken_one(name, tmp_path):
    def fit(run, epochs, history=None):
        options = {"schedule": lambda epoch: 0.9**epoch, "clip": 1, "batch_size": 4, "rng": run[2]}
        return mg.fit(run[0], X, y, run[1], epochs=epochs, history=history, **options)

    whole, X, y = build(name, np.float32)
    first, second = build(name, np.float32)[0], build(name, np.float32, seed=1)[0]
    expected, history = fit(whole, 4), fit(first, 2)
    mg.save_checkpoint(tmp_path / "run.safetensors", *first)
    mg.load_checkpoint(tmp_path / "run.safetensors", *second)
    assert fit(second, 2, history).loss == expected.loss and history.loss[-1] < history.loss[0]
    for key, value in second[0].state_dict().items():
        close(value, whole[0].state_dict()[key], 0)
        assert value.dtype == np.float32
    close(np.mean(second[0].predict(X) == y), history.accuracy[-1])


@pytest.mark.parametrize("name", SMALL)
def test_the_gradient_checks(name):
    (model, *_), X, y = build(name, np.float64)
    assert mg.gradcheck(model, X[:3], y[:3])
