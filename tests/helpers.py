"""Small things that many tests use."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import minigrad as mg

ROOT = Path(__file__).parents[1]


def leaf(data, **options):
    return mg.Tensor(data, requires_grad=True, **options)


def close(actual, expected, tolerance=1e-12):
    """Equal shapes, and equal values to a tolerance that is both relative and absolute."""
    actual = actual.numpy() if isinstance(actual, mg.Tensor) else actual
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


def run_python(*arguments, **options):
    """Run Python in a new process, and give its exit status and output."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
