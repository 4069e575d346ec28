"""A module is a function with parameters, and it knows how to find them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from minigrad.core import Array, Operand, Tensor
from minigrad.core.tensor import next_order

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


class Parameter(Tensor):
    """A tensor that a module owns and an optimizer updates. `path` is its name in the module."""

    __slots__ = ("path",)

    def __init__(
        self,
        data: Operand,
        requires_grad: bool = True,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(data, requires_grad, name, dtype)
        self.path: str | None = None


class Call(NamedTuple):
    """A call of `module`, which made the tensors from the order `start` up to its result."""

    module: Module
    start: int


def calls_returning(tensor: Tensor) -> Iterator[Call]:
    """The module calls whose result is `tensor`, outermost first."""
    scope = tensor.scope
    while scope is not None:
        module, start, scope = scope
        yield Call(module, start)


class Module:
    """Subclass it, keep parameters and modules in attributes, and write `forward`.

    They are found inside lists, tuples and dicts too, each once.
    """

    training = True

    def forward(self, *args: Any, **options: Any) -> Any:
        """Compute the module's output. Call the module itself, rather than this."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **options: Any) -> Any:
        start = next_order()
        out = self.forward(*args, **options)
        if isinstance(out, Tensor) and out.op is not None and out.order > start:
            out.scope = (self, start, out.scope)
        return out

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(vars(self).get(name), Parameter) and _is_constant(value):
            raise TypeError(
                f"{name} is a parameter, and a constant in its place would never be trained: "
                f"write .{name}.data = numbers, or .{name} = nn.Parameter(numbers)"
            )
        super().__setattr__(name, value)

    def members(self) -> Iterator[tuple[str, Any]]:
        """Each object in this module's attributes, at any depth and once, with its dotted path."""
        seen = set()
        waiting: list[tuple[str, Any]] = [("", self)]
        while waiting:
            path, member = waiting.pop()
            if id(member) in seen:
                continue
            seen.add(id(member))
            yield path, member
            inside = [(f"{path}.{key}" if path else str(key), x) for key, x in _contents(member)]
            waiting += reversed(inside)

    def named_modules(self) -> list[tuple[str, Module]]:
        """This module, under the name "", and every module inside it."""
        return [(path, member) for path, member in self.members() if isinstance(member, Module)]

    def named_parameters(self) -> list[tuple[str, Tensor]]:
        """Each parameter with its dotted name. A plain leaf that requires a gradient counts too."""
        found: list[tuple[str, Tensor]] = []
        for path, member in self.members():
            if isinstance(member, Parameter):
                member.path = path
                found.append((path, member))
            elif isinstance(member, Tensor) and member.requires_grad and member.op is None:
                found.append((path, member))
        return found

    def parameters(self) -> list[Tensor]:
        """Each parameter, frozen ones included."""
        return [parameter for _, parameter in self.named_parameters()]

    def zero_grad(self) -> None:
        """Set every parameter's `.grad` to None."""
        for parameter in self.parameters():
            parameter.grad = None

    def train(self, mode: bool = True) -> Self:
        """Switch on what belongs to training alone, such as dropout."""
        for _, module in self.named_modules():
            module.training = mode
        return self

    def eval(self) -> Self:
        """Switch off what belongs to training alone."""
        return self.train(False)

    def state_dict(self) -> dict[str, Array]:
        """A copy of each parameter's numbers, by name."""
        return {name: parameter.numpy() for name, parameter in self.named_parameters()}

    def load_state_dict(self, state: Mapping[str, Operand]) -> None:
        """Set every parameter from `state`. If a name or a shape differs, nothing changes."""
        parameters = dict(self.named_parameters())
        missing, unknown = parameters.keys() - state.keys(), state.keys() - parameters.keys()
        if missing or unknown:
            raise ValueError(
                f"the state does not fit this {type(self).__name__}: "
                f"missing {sorted(missing)}, unexpected {sorted(unknown)}"
            )
        values = [p._like_me(state[name], repr(name)) for name, p in parameters.items()]
        for parameter, value in zip(parameters.values(), values, strict=True):
            parameter._bind(value)

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name}: {p.shape}" for name, p in self.named_parameters())
        return f"{type(self).__name__}({shapes})"


def _is_constant(value: Any) -> bool:
    is_trainable = isinstance(value, Parameter | Module) or getattr(value, "requires_grad", False)
    return value is not None and not is_trainable


def _contents(member: Any) -> Any:
    if isinstance(member, Module):
        return vars(member).items()
    if isinstance(member, Mapping):
        return member.items()
    if isinstance(member, set | frozenset) and any(isinstance(x, Module | Tensor) for x in member):
        raise TypeError("a set has no order to name parameters by: keep them in a list or a dict")
    return enumerate(member) if isinstance(member, list | tuple) else ()


@contextmanager
def in_mode(model: Module, training: bool) -> Iterator[None]:
    """Put `model` in training or evaluation mode, and afterwards put each module back."""
    before = [(module, module.training) for _, module in model.named_modules()]
    model.train(training)
    try:
        yield
    finally:
        for module, was_training in before:
            module.training = was_training
