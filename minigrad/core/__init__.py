"""The engine. Read `tensor`, `op` and `backward`, in that order; the other files serve them."""

from minigrad.core.arrays import Array, Operand, Value
from minigrad.core.dispatch import NUMPY
from minigrad.core.op import Op
from minigrad.core.recording import no_grad
from minigrad.core.tensor import Tensor

__all__ = ["NUMPY", "Array", "Op", "Operand", "Tensor", "Value", "no_grad"]
