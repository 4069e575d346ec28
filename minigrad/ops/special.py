"""SciPy's special functions. Only a call of one of its ufuncs leads here, so it is loaded then."""

import math
import sys
from typing import Any

import numpy as np

from minigrad.engine import Op, Value
from minigrad.engine.basic import sigmoid
from minigrad.engine.op import Rule
from minigrad.ops.declare import implements, widened
from minigrad.ops.elementwise import log_sigmoid


def _scipy() -> Any:
    return sys.modules["scipy.special"]


def _special(name: str, *rules: Rule, text: Any = None) -> Op:
    op = Op(name, lambda *xs: getattr(_scipy(), name)(*xs), *rules, text=text, elementwise=True)
    return implements(f"scipy.special.{name}")(op)


implements("scipy.special.expit")(sigmoid)
implements("scipy.special.log_expit")(log_sigmoid)
_special("logit", lambda g, out, p: g / (p * (1 - p)), text="1 / (p * (1 - p))")

_BELL = 2 / math.sqrt(math.pi)
_special("erf", lambda g, out, x: np.exp(-x * x) * _BELL * g, text="2 / sqrt(pi) * exp(-x ** 2)")
_special("erfc", lambda g, out, x: np.exp(-x * x) * -_BELL * g, text="-2 / sqrt(pi) * exp(-x ** 2)")
_special(
    "ndtr",
    lambda g, out, x: np.exp(x * x / -2) / math.sqrt(2 * math.pi) * g,
    text="exp(-x ** 2 / 2) / sqrt(2 * pi)",
)


def _polygamma(x: Value, order: int) -> Value:
    return _scipy().polygamma(order, x).astype(x.dtype)


polygamma: Op = Op(
    "polygamma",
    _polygamma,
    lambda g, out, x, order: g * polygamma.evaluate(x, order=order + 1),
    elementwise=True,
)
psi = _special("psi", lambda g, out, x: g * polygamma.evaluate(x, order=1))
_special("gammaln", lambda g, out, x: g * psi.evaluate(x))

xlogy = _special(  # where x is 0 it is 0, whatever y is
    "xlogy",
    lambda g, out, x, y: g * np.log(widened(y, out)),
    lambda g, out, x, y: g * x / np.where((x == 0) & (y == 0), 1, y),
    text=("log(y)", "x / y"),
)
