"""Thirty model-written losses, each with a gradient derived by hand."""

from tests.derivation import blind
from tests.derivation.scoring import operations, score


def test_all_are_right_and_most_are_as_short_as_by_hand():
    scores = {name: score(name) for name in blind.CASES}
    assert [name for name, (is_right, *_) in scores.items() if not is_right] == []
    assert sum(derived <= 1.5 * by_hand for _, derived, by_hand in scores.values()) >= 0.8 * 30


def test_operations_are_counted_through_helpers():
    module = "def f(x): return -np.exp(x)\ndef g(x): return f(x.T) @ x[-1] / len(x)"
    assert operations(module, "g") == 4
