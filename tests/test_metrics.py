import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from minigrad import Tensor, metrics
from tests.helpers import close

SEEDS, ROWS = st.integers(0, 1000), st.integers(1, 30)
SCORES = {
    metrics.precision: oracle.precision_score,
    metrics.recall: oracle.recall_score,
    metrics.f1: oracle.f1_score,
}


@given(SEEDS, ROWS)
def test_binary_scores(seed, rows):
    true, predicted = np.random.default_rng(seed).integers(0, 2, (2, rows))
    given = Tensor(true.reshape(-1, 1) * 1.0), predicted == 1
    close(metrics.confusion_matrix(*given), oracle.confusion_matrix(true, predicted, labels=[0, 1]))
    close(metrics.accuracy(*given), oracle.accuracy_score(true, predicted))
    for ours, theirs in SCORES.items():
        close(ours(*given), theirs(true, predicted, zero_division=0))


@given(SEEDS, ROWS, st.sampled_from([None, "macro", "micro", "weighted"]))
def test_scores_of_several_classes(seed, rows, average):
    true, predicted = np.random.default_rng(seed).choice(list("abcd"), (2, rows + 3))
    true[:3] = list("abc")
    close(metrics.confusion_matrix(true, predicted), oracle.confusion_matrix(true, predicted))
    for ours, theirs in SCORES.items():
        expected = theirs(true, predicted, average=average or "macro", zero_division=0)
        close(ours(true, predicted, average=average), expected)


@given(SEEDS, ROWS)
def test_roc_auc_with_ties(seed, rows):
    rng = np.random.default_rng(seed)
    labels = np.append([0, 1, 2], rng.integers(0, 3, rows))
    scores = rng.dirichlet([1, 1, 1], 4)[rng.integers(0, 4, len(labels))]
    close(
        metrics.roc_auc(labels == 1, scores[:, :1]), oracle.roc_auc_score(labels == 1, scores[:, 0])
    )
    close(metrics.roc_auc(labels, scores), oracle.roc_auc_score(labels, scores, multi_class="ovr"))


def test_the_report():
    true, predicted = [0, 0, 0, 1, 1], [0, 0, 1, 1, 1]
    report = metrics.report(true, predicted)
    assert dict(report) == {"accuracy": 0.8, "precision": 2 / 3, "recall": 1, "f1": 0.8}
    assert " ".join(str(report).split()).endswith("true 0 TN 2 FP 1 true 1 FN 0 TP 2")
    assert metrics.report(true, predicted, [1, 2, 4, 3, 5]).roc_auc == pytest.approx(5 / 6)


def test_the_positive_class_can_be_named():
    report = metrics.report(["ill", "ill", "well"], ["ill", "well", "well"], positive="ill")
    assert (report.precision, report.recall) == (1, 0.5)
    assert report.confusion_matrix.tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("score", "true", "predicted", "message"),
    [
        (metrics.accuracy, [0, 1], [0.2, 0.9], "probabilities"),
        (metrics.accuracy, [0, 1], [0, 1, 1], "2 rows"),
        (metrics.accuracy, [], [], "no rows"),
        (metrics.accuracy, [0, np.nan], [0, 1], "NaN"),
        (metrics.accuracy, ["0", "1"], [0, 1], "text"),
        (metrics.accuracy, np.eye(2), np.eye(2), "one value a row"),
        (metrics.f1, [-1, 1], [-1, 1], "positive="),
        (metrics.roc_auc, [1, 1], [0.2, 0.9], "both classes"),
    ],
)
def test_errors(score, true, predicted, message):
    with pytest.raises(ValueError, match=message):
        score(true, predicted)


@pytest.mark.parametrize("shape", [(9,), (9, 1), (9, 3)])
def test_regression_scores_agree_with_scikit_learn(shape, rng):
    from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

    true, predicted, same = *rng.normal(size=(2, *shape)), np.ones(shape)
    for pair in (true, predicted.squeeze()), (same, predicted), (same, same):
        assert metrics.r2(*pair) == pytest.approx(r2_score(*pair))
        assert metrics.rmse(*pair) == pytest.approx(root_mean_squared_error(*pair))
        assert metrics.mae(*pair) == pytest.approx(mean_absolute_error(*pair))
    with pytest.raises(ValueError, match=r"\(9,.*\(8,"):
        metrics.rmse(true, predicted[1:])


@pytest.mark.parametrize("big", [2**53, 2**63, 10**30])
def test_long_labels_are_kept_apart(big):
    true, predicted = [big, big + 1, -1], [big + 1, big + 1, -1]
    assert metrics.accuracy(true, predicted) == 2 / 3
    assert metrics.confusion_matrix(true, predicted).tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 1]]
    assert metrics.accuracy([1e30, 2e30], [2e30, 1e30]) == 0
    mixed = np.array([2**53, 2**53 + 1], np.uint64), np.array([2**53 + 1, 2**53])
    assert metrics.confusion_matrix(*mixed).tolist() == [[0, 1], [1, 0]]
