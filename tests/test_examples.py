"""The examples learn what they set out to."""

import runpy

import numpy as np
from scipy.special import expit

from tests.helpers import ROOT, close


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_the_convolutional_network_reads_98_percent_of_unseen_digits():
    assert example("cnn")["main"]() >= 0.98


def test_the_gpt_learns_its_grammar_and_writes_new_sentences():
    names = example("gpt")
    sentences = names["main"]().split("\n")[:-1]
    known = [line for line in sentences if line in names["SENTENCES"]]
    assert len(known) > 0.6 * len(sentences) and len(set(known)) > 3


def test_newton_finds_the_optimum_and_its_standard_errors(capsys):
    names = example("newton")
    X, y = names["simulate"]()
    theta, errors = names["fit"](X, y)
    p = expit(X @ theta)
    close(X.T @ (p - y), np.zeros(4), 1e-9)  # the likelihood is concave, so this is its peak
    close(errors, np.sqrt(np.diag(np.linalg.inv(X.T * (p * (1 - p)) @ X))), 1e-6)
    names["main"]()
    assert f"{errors[1]:.3f}" in capsys.readouterr().out
