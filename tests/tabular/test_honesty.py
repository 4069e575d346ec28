"""Held-out scores mean what they say, and `predict` reads a table as `train` did."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from minigrad import tabular
from minigrad.data import PENGUINS, stratified_split
from tests.helpers import close


@pytest.fixture
def file(tmp_path):
    def write(text):
        (path := tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_copies_stay_on_one_side_of_the_split(rng, task):
    once = pd.DataFrame(rng.normal(size=(60, 3))).add_prefix("x")
    once["y"] = rng.integers(0, 2, 60) if task == "classify" else rng.normal(size=60)
    table = pd.concat([once.assign(c=c) for c in ("a", "A", "a ", "a")]).assign(id=range(240))
    run = tabular.train(table, "y", drop="id", epochs=1, task=task)
    assert (len(run.train.y), len(run.test.y)) == (192, 48)
    answers = [
        part.probabilities[:, 1] if run.model.classes else part.predicted
        for part in (run.train, run.test)
    ]
    assert [len(np.unique(a.round(10))) for a in answers] == [48, 12]
    assert "180 repeated rows" in run.notes[0]


def test_rows_that_repeat_by_nature_split_one_by_one(rng):
    table = pd.DataFrame(rng.choice(list("abc"), (200, 3))).assign(y=rng.integers(0, 2, 200))
    run = tabular.train(table, "y", epochs=1)
    expected = run.model.predict(table.iloc[stratified_split(table["y"], 0.2, 0)[1]])
    close(run.test.probabilities[:, 1], expected["probability"])
    assert run.notes == []


@pytest.mark.parametrize("copies", [2, 12, [3] * 5 + [1] * 95])
def test_copies_stay_together_in_a_table_of_one_measurement(rng, copies):
    once = pd.DataFrame({"x": rng.normal(size=100).round(5), "y": rng.integers(0, 2, 100)})
    run = tabular.train(once.loc[once.index.repeat(copies)], "y", epochs=1)
    trained, held_out = (part.probabilities[:, 1].round(12) for part in (run.train, run.test))
    assert set(trained).isdisjoint(held_out)


@pytest.mark.parametrize("kind", ["ages", "tenths", "mostly zero", "doses"])
def test_one_column_whose_numbers_repeat_by_nature_splits_one_by_one(rng, kind):
    x = {
        "ages": np.r_[rng.integers(18, 80, 299), 29.699],
        "tenths": rng.normal(size=300).round(1),
        "mostly zero": rng.normal(size=300).clip(0),
        "doses": rng.choice([0.1, 1, 10, 100], 300),
    }[kind]
    run = tabular.train(pd.DataFrame({"x": x, "y": [0, 1] * 150}), "y", epochs=1)
    assert not any("repeated" in note for note in run.notes)


def test_the_positive_class_does_not_change_the_split():
    male, female = (
        tabular.train(PENGUINS, "sex", positive=c, epochs=2) for c in ("male", "female")
    )
    close(male.test.probabilities, female.test.probabilities[:, ::-1], 1e-6)


def test_early_stopping_never_sees_the_held_out_rows(rng):
    table = pd.DataFrame(rng.normal(size=(200, 10))).assign(y=rng.integers(0, 2, 200))
    run = tabular.train(table, "y", model="mlp", patience=3)
    best = np.argmin(run.history.validation.loss)
    assert len(run.history.loss) == best + 1 + 3
    assert run.summary()["train"]["cost"] == run.history.loss[best]
    assert run.train.scores["accuracy"] == pytest.approx(run.history.accuracy[best])
    assert "136 to train on, 24 to stop on, 40 held out" in str(run)
    table.iloc[stratified_split(table["y"], 0.2, 0)[1], :10] *= -1
    other = tabular.train(table, "y", model="mlp", patience=3)
    assert other.history.validation.loss == run.history.validation.loss


def test_a_rare_class_that_is_missed_is_named_and_weights_find_it(rng):
    y = np.arange(1000) < 30
    table = pd.DataFrame({"x": rng.normal(size=1000) + y, "y": np.where(y, "yes", "no")})
    assert "0 of the 6 held-out rows of 'yes'" in (note := tabular.train(table, "y").notes[0])
    assert "--class-weight balanced" in note
    balanced = tabular.train(table, "y", class_weight="balanced", epochs=20)
    assert (balanced.train.scores["recall"] > 0.5, balanced.notes) == (True, [])
    named = tabular.train(table, "y", class_weight={"YES": 97 / 3}, positive="no", epochs=20)
    close(named.test.probabilities[:, ::-1], balanced.test.probabilities, 1e-6)


def test_every_class_with_no_held_out_row_is_named(rng):
    table = pd.DataFrame({"x": rng.random(44), "y": list("ab" * 20 + "cdef")})
    lone, absent = tabular.train(table, "y").notes
    assert "'f' is only in row 43" in lone
    assert "No row of 'c', 'd', 'e', 'f' is held out" in absent


def test_the_curves_end_at_the_scores_whatever_the_threshold():
    run = tabular.train(PENGUINS, "sex", threshold=0.9, epochs=8)
    assert run.history.accuracy[-1] == run.train.scores["accuracy"] < 0.88
    assert run.history.validation.accuracy[-1] == run.test.scores["accuracy"]


def test_a_run_has_one_progress_bar(monkeypatch, capsys):
    monkeypatch.setattr("minigrad.train.progress._PATIENCE", 0)
    monkeypatch.setattr("minigrad.train.progress._is_watched", lambda: True)
    tabular.train(PENGUINS, "sex", epochs=8)
    bar = capsys.readouterr().err
    assert (bar.count("\n"), "epoch 8/8" in bar) == (1, True)


@pytest.mark.parametrize("first", [2**53, 2**63, 10**30])
@pytest.mark.parametrize("is_file", [False, True])
def test_long_labels_and_codes_are_kept_apart(file, first, is_file):
    table = pd.DataFrame({"code": [first, first + 1] * 4, "y": [first + 1, first] * 4})
    given = file(table.to_csv(index=False)) if is_file else table
    model = tabular.train(given, "y", categorical="code", epochs=4).model
    assert list(model.predict(given)["prediction"]) == list(map(str, table["y"]))


def test_columns_never_shift(rng, file):
    table = pd.DataFrame({"id": range(60), "a": rng.random(60), "b": rng.random(60)})
    table["y"] = (table["a"] > 0.5) * 2 + 2

    def without(*names):
        return file(table.drop(columns=list(names)).to_csv(header=False, index=False))

    model = tabular.train(without(), "4", drop="1", epochs=4).model
    expected = model.predict(without()).to_numpy().tolist()
    for names in (["y"], ["id", "y"]):
        assert model.predict(without(*names)).to_numpy().tolist() == expected
    for names in (["id"], ["id", "a", "y"]):
        with pytest.raises(ValueError, match="header row that names 'column 2', 'column 3'"):
            model.predict(without(*names))
    named = "column 2,column 3,y\n" + without("id").read_text(encoding="utf-8")
    assert model.predict(file(named)).to_numpy().tolist() == expected


def test_the_model_keeps_the_decimal_mark(file, tmp_path):
    rows = "".join(f"{x}00,5;{x}00,5\n" for x in range(1, 40))
    tabular.train(file("x;y\n" + rows), "y", l2=0).model.save(path := tmp_path / "model")
    for new, expected in [("x\n2.900\n", 2900), ("x;z\n2,900;a\n", 2.9), ("x\n2.5\n", 2.5)]:
        close(tabular.predict(path, file(new))["prediction"], [expected], 1e-8)


@pytest.mark.parametrize(("trained", "new"), [("{}", "90%"), ("{}%", "90"), ("${}", "€90")])
def test_another_unit_stops_predict(file, tmp_path, trained, new):
    rows = "".join(f"{trained.format(x)},{x > 49}\n" for x in [*range(100)] * 2)
    tabular.train(file("share,y\n" + rows), "y", epochs=4).model.save(path := tmp_path / "model")
    with pytest.raises(ValueError, match=r"column 'share' holds .* trained on"):
        tabular.predict(path, file(f"share\n{new}\n"))
    assert tabular.predict(path, file("share\n0\nNA\n"))["prediction"].iloc[0] == "False"


def test_a_workbooks_percentages_are_those_of_a_text_file(tmp_path):
    table = pd.DataFrame({"x": ["5%", "95%"] * 4, "y": ["low", "high"] * 4})
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "x", 0.95
    book.active["A2"].number_format = "0.0%"
    book.save(tmp_path / "new.xlsx")
    model = tabular.train(table, "y", epochs=4).model
    close(
        model.predict(tmp_path / "new.xlsx")["probability"],
        model.predict(table[1:2])["probability"],
    )


def test_a_column_named_by_a_number_is_not_found_by_position(file):
    model = tabular.train(pd.DataFrame({"1": [0.5, 2], "y": ["a", "b"]}), "y", epochs=1).model
    with pytest.raises(ValueError, match="needs '1'"):
        model.predict(file("5,6\n7,8\n"))


@pytest.mark.parametrize("is_file", [False, True])
def test_an_id_spelled_na_is_copied_and_the_model_reads_it_as_empty(file, is_file):
    table = pd.DataFrame({"code": ["NA", "01", "null", "", "n/a"], "x": [1.5, 2, 3, 4, 5]})
    given = file(table.to_csv(index=False)) if is_file else table
    model = tabular.train(table.assign(code=[1, 2, 4, 3, 9], y=table["x"]), "y").model
    found = model.predict(given, id="code")
    assert list(found["code"].fillna("")) == list(table["code"])
    close(found["prediction"], model.predict(given)["prediction"])


def test_dropping_every_feature_leaves_nothing_to_learn():
    with pytest.raises(ValueError, match="nothing to learn from"):
        tabular.train(pd.DataFrame({"x": range(8), "y": [0, 1] * 4}), "y", drop="x")
