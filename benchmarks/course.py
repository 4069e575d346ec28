"""A whole Adam step of the five course models, in float32, beside PyTorch and JAX."""

from timing import print_header, print_row, race, seconds, use_one_thread

use_one_thread()

import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from course_models import GPT, CharacterLSTM, build, character_mlp, cnn
from course_peers import RATE, jax_step, torch_step

from minigrad import nn, optim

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


def minigrad_step(model, X, y, clip):
    adam = optim.Adam(model.parameters(), RATE)

    def step():
        adam.zero_grad()
        loss = nn.categorical_cross_entropy(model(X), y, from_logits=True)
        loss.backward()
        if clip:
            optim.clip_grad_norm(adam.params, clip)
        adam.step()
        return loss.item()

    return step


STEPS = {"minigrad": minigrad_step, "PyTorch": torch_step, "JAX": jax_step}


def problem(title):
    make, batch, sizes = WORKLOADS[title]
    return *build(make, batch, **sizes), 0.25 if make is CharacterLSTM else None


def repeat(step, times):
    return [step() for _ in range(times)]


def timings(title):
    """Seconds a step, and for the first step. PyTorch gets the better of its image layouts."""
    ways = dict(STEPS)
    if WORKLOADS[title][0] is cnn:
        ways["channels last"] = partial(torch_step, channels_last=True)
    steps = {name: make(*problem(title)) for name, make in ways.items()}
    first = {name: seconds(step) for name, step in steps.items()}
    losses = {name: repeat(step, 5) for name, step in steps.items()}
    for name in steps:
        assert np.allclose(losses[name], losses["minigrad"], rtol=1e-3), (title, losses)
    count = max(2, int(0.06 / seconds(steps["PyTorch"])))
    times = race({name: partial(repeat, step, count) for name, step in steps.items()}, repeats=9)
    times["PyTorch"] = min(times["PyTorch"], times.pop("channels last", np.inf))
    return {name: time / count for name, time in times.items()}, first


def resident(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def measure_memory(name, title):
    """Print how many MB training adds to this process at its peak, once its code is loaded."""
    make, _, sizes = WORKLOADS[title]
    small = {key: size for key, size in sizes.items() if key in ("kernel", "channels")}
    small |= {"width": 4} if make is GPT else {"hidden": 4}
    STEPS[name](*build(make, 2, **small), 1.0)()
    before = resident("VmRSS")
    repeat(STEPS[name](*problem(title)), 5)
    print(resident("VmHWM") - before)


def peak_memory(name, title):
    command = [sys.executable, __file__, name, title]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def main():
    print_header(
        "ms a step", *STEPS, "PyTorch ÷ ours", "JAX ÷ ours", "first step: ours, PyTorch, JAX"
    )
    for title in WORKLOADS:
        times, first = timings(title)
        print_row(
            title,
            *(time * 1e3 for time in times.values()),
            *(times[peer] / times["minigrad"] for peer in ("PyTorch", "JAX")),
            ", ".join(f"{first[name] * 1e3:,.0f}" for name in STEPS),
        )
    if sys.platform == "linux":
        print_header("Peak MB", "minigrad", "PyTorch", "ours ÷ PyTorch")
        for title in WORKLOADS:
            ours, theirs = (peak_memory(name, title) for name in ("minigrad", "PyTorch"))
            print_row(title, ours, theirs, ours / theirs)


if __name__ == "__main__":
    measure_memory(*sys.argv[1:]) if sys.argv[1:] else main()
