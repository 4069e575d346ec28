"""A correct gradient that a naive check rejects

`naive_check` below is what most people write first. It can be wrong both ways:

- For x² at 10⁶, f is 10¹², and rounding alone moves the slope by about 10. The right one fails.
- For 10⁻⁹·x², every slope is tiny, so one with the wrong sign passes.
- For ReLU at 10⁻⁷, the step straddles the corner and measures 0.5. The right slope, 1, fails.

So a failed check is evidence and not proof. Write a better one, with three changes:

1. Scale the step to the point: h = 10⁻⁶ · max(1, |x|).
2. Call two slopes close if they differ by at most 10⁻³ of the larger one's size.
3. Measure the slope on each side of x separately. If those two are not close, f bends too much
   within the step, as at a corner: the verdict is inconclusive. Otherwise compare with their mean.

`minigrad.gradcheck`, which explains your mistakes in this course, has the same three verdicts.
"""


def naive_check(f, x, claimed):
    """Given, to improve on."""
    measured = (f(x + 1e-5) - f(x - 1e-5)) / 2e-5
    return "pass" if abs(measured - claimed) < 1e-6 else "fail"


def careful_check(f, x, claimed):
    """Is the number `claimed` the slope of f at x? Return "pass", "fail" or "inconclusive"."""
    # BEGIN SOLUTION
    h = 1e-6 * max(1, abs(x))
    left, right = (f(x) - f(x - h)) / h, (f(x + h) - f(x)) / h

    def close(a, b):
        return abs(a - b) <= 1e-3 * max(abs(a), abs(b))

    if not close(left, right):
        return "inconclusive"
    return "pass" if close((left + right) / 2, claimed) else "fail"
    # END SOLUTION


# TEACHER ONLY
from minigrad.exercises import Mistake, Values

FUNCTIONS = {"x²": lambda x: x**2, "10⁻⁹·x²": lambda x: 1e-9 * x**2, "relu": lambda x: max(0.0, x)}
CHECKS = [
    Values(
        careful_check,
        *[("x²", 3.0, 6.0), ("x²", 3.0, 6.1), ("x²", 1e6, 2e6), ("x²", -1e12, -2e12)],
        *[("10⁻⁹·x²", 1.0, 2e-9), ("10⁻⁹·x²", 1.0, -2e-9)],
        *[("relu", 1e-7, 1.0), ("relu", 0.0, 0.0), ("relu", 2.0, 0.0), ("relu", -2.0, 0.0)],
        through=lambda check, f, x, claimed: check(FUNCTIONS[f], x, claimed),
        allow=["finite differences"],
    )
]
HINTS = [
    "Take the f, x and claimed from the feedback, and print your step and your two slopes for "
    "them.",
    "A fixed step is lost in rounding when x is large, and a fixed tolerance passes anything "
    "small. Mind that x and the slopes can be negative, and that both slopes can be 0.",
    "The slope on the left runs from x − h to x, and that on the right from x to x + h. a and b "
    "are close when |a − b| ≤ 10⁻³ · max(|a|, |b|).",
]
MISTAKES = [
    Mistake(
        "step",
        "1e-6 * max(1, abs(x))",
        "1e-6",
        "At a large x the step is lost in rounding. Scale it by the size of x.",
    ),
    Mistake(
        "tolerance",
        "<= 1e-3 * max",
        "< 1e-3 * max",
        "Where f is flat both slopes are 0, and 0 is close to 0: use ≤.",
    ),
    Mistake(
        "corner",
        "if not close(left, right)",
        "if False",
        "At a corner the two sides disagree, and the verdict is inconclusive.",
    ),
    Mistake(
        "tolerance",
        "max(abs(a), abs(b))",
        "max(a, b)",
        "A slope can be negative. Its size is its absolute value.",
    ),
    Mistake(
        "tolerance",
        "<= 1e-3 * max",
        "<= 1e-8 + 1e-3 * max",
        "Any two tiny slopes count as close. Use no absolute tolerance: np.isclose has one.",
    ),
]
ALSO_RIGHT = [("(left + right) / 2", "(f(x + h) - f(x - h)) / (2 * h)")]
