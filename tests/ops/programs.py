"""Random programs as source text, and what plain NumPy makes of them.

A program is a list of one-line statements on the inputs x0 and x1. A name tells what it holds:
v a tensor, k a view made under no_grad, and n a plain array of small integers.
"""

import functools
import random
import re
from types import SimpleNamespace

import numpy as np

NO_GRAD = "with mg.no_grad(): "
# Each step of a pattern reads the step before as {p}, and the exponential as {e}.
PROBABILITIES = [
    ["np.exp(-{p})", "1 + {p}", "1 / {p}"],
    ["np.exp(-{p})", "(1 + {p}) ** -1"],
    ["np.exp({p})", "1 + {p}", "{e} / {p}"],
    ["np.exp({p})", "{p}.sum(axis=-1, keepdims=True)", "{e} / {p}"],
    ["np.exp({p})", "{p}.sum(axis=0)", "{e} / {p}"],
    ["np.exp({p})", "{p} / {p}.sum()"],
    ["np.where({p} > 0.137, mg.sigmoid({p}), mg.sigmoid(-{p}))"],
    ["mg.sigmoid({p})"],
    ["mg.softmax({p})"],
]
LOGS = [
    ["np.log({p})"],
    ["1 - {p}", "np.log({p})"],
    ["np.log1p(-{p})"],
    ["-{p} + 1", "np.log2({p})"],
]
SUMS = [[], ["1 + {p}"], ["{p}.sum()"], ["{p}.sum(axis=-1)"]]
PATTERNS = [head + tail for head in PROBABILITIES for tail in LOGS]
PATTERNS += 3 * [["np.exp({p})", *middle, "np.log({p})"] for middle in SUMS]
PATTERNS += 3 * [["np.exp({p})", "np.log1p({p})"]]
compiled = functools.lru_cache(4096)(lambda line: compile(line, "<program>", "exec"))


def run(lines, inputs, mg, **names):
    names.update(inputs, np=np, mg=mg)
    with np.errstate(all="ignore"):
        for line in lines:
            exec(compiled(line), names)
    return {name: value for name, value in names.items() if re.fullmatch(r"[xvk]\d+", name)}


@functools.lru_cache(4096)
def translate(line, wide):
    """The line for arrays, with `hold` around whatever it makes a constant."""
    held, line = line.startswith(NO_GRAD), line.removeprefix(NO_GRAD)
    line = line.replace("np.float32", "wide").replace("np.float64", "wide") if wide else line
    if line.startswith("k"):
        return line
    line = re.sub(r"(v\d+)\.detach\(\)|\b(k\d+)", r"hold(np.copy(\1\2)[()])", line)
    if not held:
        return line
    at = re.match(r"np\.add\.at\((\w+), np\.s_(\[(?:[^][]|\[.*?\])*?\]), ", line)
    target = at[1] + at[2] if at else re.match(r"(.*?) [-+*/]?= ", line)[1]
    return f"{line}; {target} = hold({target})"


def softmax(z):
    e = np.exp(z - z.real.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def on_arrays(lines, inputs, wide=None, tape=None):
    """Run in NumPy. An empty tape records the constants, and a full one puts them back."""
    replay = iter(tape) if tape else None

    def hold(value):
        numbers = next(replay) if replay else np.copy(value.real)
        if tape is not None and not replay:
            tape.append(numbers)
        if not np.ndim(value):
            return value.dtype.type(numbers)
        value[...] = numbers
        return value

    mg = SimpleNamespace(sigmoid=lambda z: 1 / (1 + np.exp(-z)), softmax=softmax)
    inputs = {name: x.astype(wide or x.dtype) for name, x in inputs.items()}
    values = run([translate(line, wide) for line in lines], inputs, mg, hold=hold, wide=wide)
    return {n: hold(np.copy(v)[()]) if n[0] == "k" else v for n, v in values.items()}


def slopes(lines, inputs, loss, shift=None):
    """The gradient by complex steps, at the inputs plus `shift`, with the constants held."""
    tape, gradient = [], []
    on_arrays(lines, inputs, np.clongdouble, tape)
    point = {n: x.astype(np.clongdouble) + (shift[n] if shift else 0) for n, x in inputs.items()}
    for x in point.values():
        for i in np.ndindex(x.shape):
            x[i] += 1e-40j
            gradient.append(np.imag(loss(on_arrays(lines, point, np.clongdouble, tape))) * 1e40)
            x[i] = x[i].real
    return np.array(gradient)


def near(a, b, tolerance):
    with np.errstate(all="ignore"):
        return np.isfinite(b) & (abs(a - b) <= tolerance * (1 + abs(b)))


class Program:
    """Proposes statements, and keeps those that NumPy runs."""

    def __init__(self, seed, large=False):
        self.random = r = random.Random(seed)
        self.pick, self.lines, self.mixed = r.choice, [], seed % 3 == 0
        self.tolerance = 1e-4 if self.mixed else 1e-10
        self.types = ["np.float64", "np.float32"][: 1 + self.mixed]
        shapes = self.pick([(2, 3), (3, 3), (4, 2), (2, 3, 2)]), self.pick([(3,), (6,), (2, 2)])
        numbers = np.random.default_rng(seed).uniform
        self.inputs = {f"x{i}": numbers(-2, 2, s).round(2) for i, s in enumerate(shapes)}
        self.inputs["x0"] = self.inputs["x0"].astype(eval(self.pick(self.types)))
        self.add("v0 = x0 * 1")
        self.add("v1 = x1 * 1")
        self.add(f"n0 = np.array([100], np.{self.pick(['int8', 'uint8', 'int16'])})")
        if large:
            v = self.new(f"np.zeros_like(np.outer(np.ones({r.randint(12, 16)}), np.tile(v1, 8)))")
            self.add(f"{v}[0] = np.tile(v1.ravel(), 8)")
            self.fill(v)
        length = r.randint(10, 25)
        while len(self.lines) < length:
            v = self.pick(self.usable[self.pick([0, -2]) :])
            v = max(v, self.pick(self.usable), key=lambda v: large * self.values[v].size)
            kinds = [self.view] * 4 + [self.write] * 6 + [self.compute] * 3
            self.pick([*kinds, self.pattern, self.pattern, self.fill, self.constant])(v)
        del self.lines[25:]

    def __str__(self):
        head = ["import numpy as np", "import minigrad as mg"]
        for name, x in self.inputs.items():
            head += [f"{name} = mg.Tensor(np.{x.dtype}({x.tolist()}), requires_grad=True)"]
        return "\n".join(head + self.lines)

    def add(self, line, extreme=False):
        """Only a pattern may leave numbers that are huge or inaccurate, and only it reads them."""
        lines = [*self.lines, line]
        try:
            values = on_arrays(lines, self.inputs)
        except (ValueError, IndexError, TypeError):
            return False
        if any(isinstance(v, np.ndarray) and not (v.ndim and v.size) for v in values.values()):
            return False
        moved = {name: x + 1e-20j for name, x in self.inputs.items()}
        wide = on_arrays(lines, moved, np.clongdouble)
        tame = [n for n, v in values.items() if abs(v).max() < 50 and v.ndim < 4]
        tame = [n for n in tame if near(values[n], wide[n].real, self.tolerance / 30).all()]
        if not extreme and self.lines and {*self.usable, *values.keys() - self.values} - {*tame}:
            return False
        self.lines, self.values, self.wide = lines, values, wide
        self.usable = [n for n in tame if n[0] == "v"] or ["v0"]
        return True

    def new(self, expression, prefix="", letter="v", extreme=False):
        name = f"{letter}{len(self.lines)}"
        return name if self.add(f"{prefix}{name} = {expression}", extreme) else None

    def peek(self, expression):
        try:
            return np.shape(eval(expression, {"np": np, **self.values}))
        except (ValueError, IndexError, TypeError):
            return None

    def index(self, shape, fancy=False):
        r, parts = self.random, []
        if fancy and shape and r.random() < 0.3:
            shape = shape[: r.randint(1, len(shape))]
            return f"np.arange({np.prod(shape)}).reshape{shape} % 3 != {r.randrange(3)}"
        for n in shape[: r.randint(1, 3)]:
            i, j = r.randrange(n), r.randrange(-n, n)
            options = [j, j, ":", "::-1", "::2", "1:", ":-1", f"{i}::-2", f"{i}:{i + 2}"]
            parts.append(self.pick(options + 6 * fancy * [[i, j, i], [j, i, 0]]))
        if r.random() < 0.15 or not parts:
            parts.insert(r.randint(0, len(parts)), self.pick(["None", "None", "..."]))
        return ", ".join(map(str, parts))

    def move(self, v):
        """A view or a copy of `v`, whichever NumPy makes it."""
        if 0 in (shape := self.peek(v) or ()):
            return v
        axes = self.random.sample(range(len(shape)), len(shape))
        options = 5 * [f"{v}[{self.index(shape)}]"] + 2 * [f"{v}[{self.index(shape, True)}]"]
        options += [v, f"{v}.T", f"{v}.T", f"{v}.ravel()", f"{v}.flatten()", f"{v}.copy()"]
        options += [f"{v}.reshape({self.pick(['-1', '-1', '2, -1', '-1, 3', '2, 1, -1'])})"] * 3
        options += [f"{v}.astype({self.pick(self.types)})"]
        if shape:
            options += [f"{v}.transpose({axes})", f"{v}.swapaxes(0, -1)", f"list({v})[-1]"]
            options += [f"np.flip({v}, {axes[0]})", f"np.roll({v}, 1, {axes[0]})"]
        return self.pick(options)

    def operand(self, shape, v):
        """Something that broadcasts to `shape`, and often overlaps `v`."""
        views = [n for n in self.values if n[0] == "k" and abs(self.values[n]).max() < 50]
        if self.random.random() < 0.15:
            return self.pick(["0.5", "2", f"{self.pick(self.types)}(1.5)", "n0[0] / 64"])
        for attempt in range(30):
            text = self.move(self.pick([v, self.pick(self.usable + views)]))
            found = self.peek(text)
            fits = found is not None and len(found) <= len(shape)
            fits = fits and all(a in (1, b) for a, b in zip(found[::-1], shape[::-1], strict=False))
            if fits and (found == shape or attempt > 10):
                return text
        return f"{self.pick(self.usable)}.mean()"

    def view(self, v):
        text = self.move(v)
        self.new(self.move(text) if self.random.random() < 0.3 else text)

    def compute(self, v, prefix=""):
        w = self.operand(self.values[v].shape, v)
        options = [f"{v} * {w}", f"{w} - {v}", f"{v} / (2 + np.sin({w}))", f"np.tanh({v})"]
        options += [f"{v}.T * 2", f"({v}.T * 2).reshape(-1)", f"({v}.T + 1).T", f"{v}.sum(axis=0)"]
        options += [f"{v}.mean()", f"np.zeros_like({v})", f"({v} * n0) ** 2 / 9999", f"{v}.copy()"]
        self.new(self.pick(options), prefix)

    def constant(self, v):
        kind = self.random.randrange(4)
        if kind == 0:
            self.new(f"{v}.detach()")
        elif kind == 1:
            self.compute(v, NO_GRAD)
        elif kind == 2 and self.wide[v].imag.any() and (view := self.move(v)) != v:
            self.new(view, NO_GRAD, "k")
        else:
            self.add(self.pick(["n0 -= 7", "np.add.at(n0, [0, 0], 3)"]))

    def write(self, v, extreme=False):
        prefix, shape = self.pick(["", "", "", NO_GRAD]), self.values[v].shape
        sign, kind = self.pick(["=", "=", "=", "+=", "-=", "*=", "/="]), self.random.randrange(8)
        index = self.index(shape, kind < 4)
        target = f"{v}[{index}]"
        if kind == 7 or not shape:
            target, sign = v, "+=" if sign == "=" else sign
        elif kind == 6 and (inner := self.peek(target)) and all(inner):
            target += f"[{self.index(inner, self.pick([False, True]))}]"
        elif kind == 3 and not prefix:
            self.add(f"{v}[{v} > 0.137] {sign} 1 + {self.operand((), v)} ** 2", extreme)
            return
        if (shape := self.peek(target)) is None:
            return
        w = self.operand(shape, v)
        w = f"2 + np.tanh({w})" if sign == "/=" else w
        at = kind == 0 and target != v
        line = f"np.add.at({v}, np.s_[{index}], {w})" if at else f"{target} {sign} {w}"
        self.add(prefix + line, extreme)

    def fill(self, v):
        if not (shape := self.values[v].shape):
            return
        w, loop = self.operand(shape[1:], v), f"for i in range(1, {shape[0]}): {v}[i]"
        options = [f"{loop} = np.tanh({v}[i - 1] + {w})", f"{loop} += {v}[:i].mean(axis=0) * {w}"]
        options += [f"{loop} = np.sin({v}[i - 1]) * {v}[0]", f"for row in {v}: row *= np.cos({w})"]
        self.add(self.pick([*options, f"for row in {v}.T: row /= 1 + (row * row).sum()"]))

    def pattern(self, v):
        steps = self.pick(PATTERNS)
        # What is no stable pattern is computed as written, and has NaN slopes after an overflow.
        scale = self.pick([2, 2, 20, 40, 40 if "axis=0" in str(steps) else 800])
        finite = scale < 800 or "exp" not in steps[0]
        made = [p := self.new(f"np.tanh({v}) * {scale}", extreme=True)]
        e = p
        for i, step in enumerate(steps):
            event = self.random.randrange(10) if i else None
            if event in (0, 1) and (finite or "{e}" not in str(steps[i:])):
                p = self.new(self.move(p), extreme=True) or p
            elif event == 2 and finite:
                p = self.new(f"{p}.detach()", extreme=True) or p
            elif event in (3, 4) and finite:
                target = self.pick([p, *made])
                alias = event == 4 and self.new(self.move(target), extreme=True)
                self.write(alias or target, extreme=True)
            a, b = sorted([self.values[p].shape, self.values[e].shape], key=len)
            if "{e}" in step and b == (*a, 1):
                return
            prefix = NO_GRAD if event == 5 and finite else ""
            if not (p := self.new(step.format(p=p, e=e), prefix, extreme=True)):
                return
            e = e if i else p
            made.append(p)
