import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import minigrad as mg
from minigrad import nn, optim
from minigrad.train import progress
from tests.helpers import close

X = np.random.default_rng(0).normal(size=(60, 2))
Y = (X[:, 0] > X[:, 1]).astype(int)


def adam(model):
    return optim.Adam(model.parameters(), lr=0.05)


def test_several_classes():
    model, y = nn.MLP([2, 8, 3], rng=0), np.digitize(X[:, 0], [-0.5, 0.5])
    history = mg.fit(model, X, y, adam(model), epochs=60, rng=0)
    assert history.accuracy[-1] == np.mean(model.predict(X) == y) > 0.95
    close(history.loss[-1], log_loss(y, model(X).data))


def test_regression():
    model = nn.Linear(2, 1, rng=0)
    descent = optim.SGD(model.parameters(), lr=0.3)
    history = mg.fit(model, X, X @ [2, -3] + 5, descent, loss=nn.mse, batch_size=None)
    close(model.weight, [[2], [-3]], 1e-9)
    assert (len(history.loss), history.accuracy) == (200, [])


def test_a_loss_on_logits_still_gives_the_accuracy():
    model, loss = nn.Linear(2, 1, rng=0), partial(nn.binary_cross_entropy, from_logits=True)
    history = mg.fit(model, X, Y, loss=loss, epochs=1, rng=0)
    assert history.accuracy == [np.mean((model(X).data[:, 0] >= 0) == Y)]


def test_scores_are_taken_in_evaluation_mode_and_the_mode_is_put_back():
    model = nn.Sequential(nn.Dropout(0.5, rng=0), nn.Linear(2, 1, rng=0), nn.Sigmoid()).eval()
    before = model[0].rng.bit_generator.state
    history = mg.fit(model, X[:40], Y[:40], epochs=2, validation=(X[40:], Y[40:]))
    assert model[0].rng.bit_generator.state != before
    assert not model[0].training
    close(history.loss[-1], log_loss(Y[:40], model(X[:40]).data))
    close(history.validation.loss[-1], log_loss(Y[40:], model(X[40:]).data))


def test_a_large_table_is_scored_in_pieces(rng):
    X, y, model = rng.normal(size=(9000, 2)), rng.integers(0, 2, 9000), nn.MLP([2, 3, 1], rng=0)
    history = mg.fit(model, X, y, epochs=1, batch_size=None)
    close(history.loss, [log_loss(y, model(X).data)])
    assert history.accuracy == [np.mean(model.predict(X) == y)]


def test_the_same_seed_gives_the_same_run_for_any_spelling_of_the_data():
    spellings = [(X, Y), (X.tolist(), Y[:, None] == 1), (pd.DataFrame(X), pd.Series(Y))]
    runs = [mg.fit(nn.LogisticRegression(2), *data, epochs=2, rng=3).loss for data in spellings]
    assert runs[0] == runs[1] == runs[2]
    assert mg.fit(nn.LogisticRegression(2), X, Y, epochs=2, rng=4).loss != runs[0]


hidden = nn.Linear(2, 3, bias=False)


def test_a_layer_outside_the_model_may_be_frozen_or_given_to_the_optimizer():
    outside = nn.Linear(2, 3, bias=False, rng=0)
    model, start = nn.Sequential(outside.forward, nn.MLP([3, 1])), outside.weight.numpy()
    outside.weight.requires_grad = False
    mg.fit(model, X, Y, epochs=1)
    close(outside.weight, start, 0)
    outside.weight.requires_grad = True
    mg.fit(model, X, Y, optim.Adam([outside.weight, *model.parameters()]), epochs=1)
    assert (outside.weight.data != start).all()


def spoiled(array, place, value):
    array = array.astype(float)
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": spoiled(X, (41, 1), np.nan)}, "X holds NaN in row 41, column 1"),
        ({"X": pd.DataFrame(spoiled(X, (4, 1), np.inf), columns=["a", "b"])}, r"column 1 \('b'\)"),
        ({"y": spoiled(Y, 50, np.nan)}, "y holds NaN in row 50"),
        ({"y": spoiled(Y, 50, 2)}, "2.0 in row 50.*sigmoid"),
        ({"y": Y * 5, "loss": nn.mse}, "sigmoid"),
        ({"y": Y[1:]}, "60 rows and y has 59"),
        ({"y": Y.astype(str)}, "y must hold numbers"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"validation": (X, Y - 1)}, "labels"),
        ({"model": nn.MLP([2, 3]), "y": spoiled(Y, 50, 3)}, "3.0 in row 50.*0 to 2"),
        ({"model": nn.Linear(2, 1)}, "sigmoid or a softmax"),
        ({"optimizer": optim.SGD(nn.Linear(2, 1).parameters())}, "none of this model's"),
        ({"loss": lambda p, y: p}, "one number"),
        ({"loss": "mse"}, "such as nn.mse"),
        ({"model": nn.LogisticRegression(1), "X": X[:, 0]}, r"reshape\(-1, 1\)"),
        ({"model": nn.Sequential(hidden.forward, nn.MLP([3, 1]))}, r"shape \(2, 3\).*cannot find"),
        ({"epochs": 0}, "epochs"),
        ({"batch_size": 0.5}, "batch_size"),
        ({"l2": -1}, "l2"),
    ],
)
def test_bad_input_is_refused_before_any_weight_moves(changes, message):
    arguments = {"model": nn.LogisticRegression(2), "X": X, "y": Y, **changes}
    before = arguments["model"].state_dict()
    with pytest.raises((TypeError, ValueError), match=message):
        mg.fit(**arguments)
    np.testing.assert_equal(arguments["model"].state_dict(), before)


@pytest.mark.parametrize(
    ("wanted", "terminal", "patience", "shown"),
    [
        (True, False, 60, True),
        (False, True, 0, False),
        (None, True, 0, True),
        (None, True, 60, False),
        (None, False, 0, False),
    ],
)
def test_the_progress_bar(wanted, terminal, patience, shown, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    mg.fit(nn.LogisticRegression(2), X, Y, epochs=3, progress=wanted)
    assert ("epoch 3/3" in screen.getvalue()) == shown


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
def test_l2_leaves_out_a_recurrent_layers_biases(kind):
    model = nn.Sequential(layer := kind(1, 2, rng=0), lambda out: out[0][:, -1])
    still = optim.SGD(model.parameters(), lr=0)
    history = mg.fit(model, X[..., None], X, still, loss=nn.mse, epochs=1, l2=6)
    squares = (layer.weight_ih**2).sum() + (layer.weight_hh**2).sum()
    close(history.loss[0], nn.mse(model(X[..., None]), X).item() + 6 / 120 * squares.item())
