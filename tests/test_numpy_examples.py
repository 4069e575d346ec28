"""The examples written in plain NumPy learn what they set out to."""

import runpy

import numpy as np
from scipy.signal import correlate2d
from scipy.special import expit

from tests.helpers import ROOT, close


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_the_convolutional_network_reads_unseen_digits(rng):
    names = example("convolution")
    image, kernel = rng.normal(size=(5, 4)), rng.normal(size=(3, 3))
    found = names["convolve"](image[None, ..., None], kernel[..., None, None])
    close(found.squeeze(), correlate2d(image, kernel, "same"))
    assert names["main"](epochs=4) > 0.9


def test_attention_reverses_new_sequences():
    assert example("attention")["main"]() > 0.95


def test_newton_finds_the_optimum_and_its_standard_errors(capsys):
    names = example("newton")
    X, y = names["simulate"]()
    theta, errors = names["fit"](X, y)
    p = expit(X @ theta)
    close(X.T @ (p - y), np.zeros(4), 1e-9)  # the likelihood is concave, so this is its peak
    close(errors, np.sqrt(np.diag(np.linalg.inv(X.T * (p * (1 - p)) @ X))), 1e-6)
    names["main"]()
    assert f"{errors[1]:.3f}" in capsys.readouterr().out
