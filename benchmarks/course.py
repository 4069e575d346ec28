"""A whole eager Adam step of the five course models, each alone in a process, beside PyTorch.

`transforms.py` times them side by side, and compiled.
"""

from timing import print_header, print_row, race, seconds, use_one_thread

use_one_thread()

import re
import subprocess
import sys
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
from course_models import GPT, CharacterLSTM, build, character_mlp, cnn
from course_peers import RATE, jax_step, torch_step

from minigrad import nn, optim

BATCHES = 32  # too many to learn by heart, which would leave gradients of nearly zero
# A model, its batch size and its sizes. Nothing was tuned to the last five.
WORKLOADS = {
    "Character MLP": (character_mlp, 32, {}),
    "Digits CNN": (cnn, 64, {}),
    "LeNet": (cnn, 64, {"side": 28, "kernel": 5}),
    "LSTM": (CharacterLSTM, 32, {}),
    "GPT": (GPT, 16, {}),
    "Character MLP, 8 tokens, 300 hidden": (character_mlp, 48, {"context": 8, "hidden": 300}),
    "CNN, 12 × 12, 8 and 24 channels": (cnn, 50, {"side": 12, "channels": (1, 8, 24)}),
    "LeNet, 32 × 32 in colour": (cnn, 40, {"side": 32, "kernel": 5, "channels": (3, 8, 20)}),
    "LSTM, 50 steps, 96 hidden": (CharacterLSTM, 20, {"context": 50, "width": 48, "hidden": 96}),
    "GPT, 48 tokens, width 96, 3 blocks": (GPT, 12, {"context": 48, "width": 96, "blocks": 3}),
}


def minigrad_step(model, batches, clip, wrap=lambda step: step):
    adam, supply = optim.Adam(model.parameters(), RATE), cycle(batches)

    @wrap
    def step(X, y):
        adam.zero_grad()
        loss = nn.categorical_cross_entropy(model(X), y, from_logits=True)
        loss.backward()
        if clip:
            optim.clip_grad_norm(adam.params, clip)
        adam.step()
        return loss.item()

    return lambda: step(*next(supply))


STEPS = {"minigrad": minigrad_step, "PyTorch": torch_step, "JAX": jax_step}
PAIR = "minigrad", "PyTorch"


def problem(title):
    make, batch, sizes = WORKLOADS[title]
    model, X, y = build(make, batch * BATCHES, **sizes)
    batches = list(zip(np.split(X, BATCHES), np.split(y, BATCHES), strict=True))
    return model, batches, 0.25 if make is CharacterLSTM else None


def repeat(step, times):
    return [step() for _ in range(times)]


def timings(title, **others):
    """Seconds a step. PyTorch gets the better of its image layouts."""
    ways = STEPS | others
    if WORKLOADS[title][0] is cnn:
        ways["channels last"] = partial(torch_step, channels_last=True)
    steps = {name: make(*problem(title)) for name, make in ways.items()}
    losses = {name: repeat(step, 6) for name, step in steps.items()}
    for name in steps:
        assert np.allclose(losses[name], losses["minigrad"], rtol=1e-3), (title, losses)
    count = max(2, int(0.06 / seconds(steps["PyTorch"])))
    times = race({name: partial(repeat, step, count) for name, step in steps.items()}, repeats=9)
    times["PyTorch"] = min(times["PyTorch"], times.pop("channels last", np.inf))
    return {name: time / count for name, time in times.items()}


def resident(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def run_alone(name, title):
    """Print the ms a step in this new process, and the MB that training adds at its peak."""
    make, _, sizes = WORKLOADS[title]
    small, X, y = build(make, 2, **sizes | ({"width": 4} if make is GPT else {"hidden": 4}))
    STEPS[name](small, [(X, y)], 1.0)()  # so that the library's code is loaded
    given = problem(title)
    before, step = resident("VmRSS"), STEPS[name](*given)
    time = race({name: step}, repeats=25)[name]
    print(time * 1e3, resident("VmHWM") - before)


def alone(name, title):
    command = [sys.executable, __file__, name, title]
    return map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())


def main():
    if sys.platform == "linux":
        titles = (f"{name}, {unit}" for unit in ("ms", "peak MB") for name in PAIR)
        print_header("Each in a new process", *titles, "memory: ours ÷ PyTorch")
        for title in WORKLOADS:
            times, peaks = zip(*(alone(name, title) for name in PAIR), strict=True)
            print_row(title, *times, *peaks, peaks[0] / peaks[1])


if __name__ == "__main__":
    run_alone(*sys.argv[1:]) if sys.argv[1:] else main()
