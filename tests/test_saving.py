import json
import os
import pickle

import numpy as np
import pytest
import safetensors.numpy

import minigrad as mg
from minigrad import nn, optim, saving
from minigrad.saving import load_checkpoint, save_checkpoint
from tests.helpers import ROOT, close


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.safetensors"


def test_arrays_come_back_exactly_and_other_programs_read_them(path, rng):
    matrix = rng.normal(size=(3, 4))
    state = {
        "transposed": matrix.T,
        "strided": matrix[::2, ::-1],
        "single": matrix.astype(np.float32),
        "scalar": np.array(3),
        "flags": np.array([True, False]),
        "nothing": np.zeros((0, 2)),
    }
    mg.save(state, path)
    assert list(mg.load(path)) == list(state)
    for loaded in (mg.load(path), safetensors.numpy.load_file(path)):
        for name, array in state.items():
            np.testing.assert_array_equal(loaded[name], array, strict=True)


def test_nested_states_and_plain_values(path):
    extras = {"epoch": 3, "big": 2**100, "note": "ŷ", "array": None, "loss": [0.5, np.inf]}
    mg.save({"inner": {"w": mg.Tensor([1.0], requires_grad=True)}, "extras": extras}, path)
    assert mg.load(path) == {"inner": {"w": np.ones(1)}, "extras": extras}


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (nn.Linear(1, 1), "state_dict"),
        ({"model": nn.Linear(1, 1)}, "'model', a Linear"),
        ({"w": np.array([print])}, "not plain numbers"),
        ({0: np.ones(1)}, "names must be text"),
        ({"a/b": np.ones(1), "a": {"b": np.ones(1)}}, "name is taken"),
    ],
)
def test_what_needs_pickle_is_refused(path, state, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mg.save(state, path)
    assert not path.exists()


def test_no_damage_goes_unseen(path):
    mg.save({"w": np.arange(3.0), "epoch": 7}, path)
    whole = path.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(len(whole))]
    for content in [*flipped, *(whole[:i] for i in range(0, len(whole), 7))]:
        path.write_bytes(content)
        is_newer = rb"\"version\": %d" % (saving.FORMAT_VERSION + 1) in content  # after a flip
        with pytest.raises(ValueError, match="newer" if is_newer else "damaged|not saved by"):
            mg.load(path)


def test_foreign_and_newer_files(path):
    newer = {"minigrad": json.dumps({"version": saving.FORMAT_VERSION + 1})}
    for content, message in [
        (pickle.dumps({"w": 1}), "not a minigrad file"),
        (safetensors.numpy.save({"w": np.ones(1)}), "not saved by minigrad"),
        (safetensors.numpy.save({"w": np.ones(1)}, newer), "newer minigrad"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            mg.load(path)


def test_ctrl_c_leaves_the_earlier_file(path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    mg.save({"epoch": 1}, path)
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mg.save({"epoch": 2}, path)
    assert mg.load(path) == {"epoch": 1}
    assert list(path.parent.iterdir()) == [path]


def test_format_1_is_checked_too(path):
    whole = (ROOT / "tests/tabular/format-1.safetensors").read_bytes()
    path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    with pytest.raises(ValueError, match="checksum"):
        mg.load(path)


def test_a_file_has_the_usual_permissions_or_keeps_its_own(path):
    (usual := path.with_name("usual")).touch()
    mg.save({}, path)
    assert path.stat().st_mode == usual.stat().st_mode
    path.chmod(0o640)
    own = path.stat().st_mode
    mg.save({}, path)
    assert path.stat().st_mode == own


def test_a_failed_write_names_the_file_and_leaves_no_draft(path):
    path.mkdir()
    with pytest.raises(OSError, match=r"cannot write .*saved\.safetensors: "):
        mg.save({}, path)
    assert list(path.parent.iterdir()) == [path]


def new_run(seed, kind=optim.Adam, bits=np.random.PCG64):
    layers = nn.Linear(3, 5, rng=seed), nn.Dropout(0.3, rng=seed), nn.Linear(5, 1, rng=seed)
    model = nn.Sequential(*layers, nn.Sigmoid())
    return model, kind(model.parameters(), 0.01 * (seed + 1)), np.random.Generator(bits(seed))


@pytest.mark.parametrize(
    ("kind", "bits"),
    [
        (optim.Adam, np.random.PCG64),
        (optim.RMSprop, np.random.MT19937),
        (lambda params, lr: optim.SGD(params, lr, momentum=0.9), np.random.Philox),
    ],
)
def test_resuming_gives_the_weights_of_an_unbroken_run(path, rng, kind, bits):
    X, y = rng.normal(size=(50, 3)), rng.integers(0, 2, 50)

    def go(model, optimizer, generator, epochs):
        mg.fit(model, X, y, optimizer, epochs=epochs, batch_size=8, rng=generator)
        return model.state_dict()

    unbroken = go(*new_run(0, kind, bits), epochs=5)
    first, second = new_run(0, kind, bits), new_run(1, kind, bits)
    go(*first, epochs=2)
    save_checkpoint(path, *first, epoch=2)
    assert load_checkpoint(path, *second) == {"epoch": 2}
    np.testing.assert_equal(go(*second, epochs=3), unbroken)


def test_a_checkpoint_that_does_not_fit_changes_nothing(path):
    save_checkpoint(path, *new_run(0))
    model, optimizer, generator = new_run(1)
    before = model.state_dict(), generator.bit_generator.state
    for arguments, message in [
        ((optim.AdamW(model.parameters()), generator), "saved with Adam"),
        ((optimizer,), "generators"),
        ((optimizer, np.random.Generator(np.random.Philox(0))), "Philox"),
        ((optim.Adam(model.parameters()[:1]), generator), "parameters"),
        ((optimizer, 0), "default_rng"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            load_checkpoint(path, model, *arguments)
        np.testing.assert_equal((model.state_dict(), generator.bit_generator.state), before)


@pytest.mark.parametrize("file", ["checkpoint-0.1.safetensors", "run-0.1.pickle"])
def test_a_run_saved_by_the_first_release_goes_on_as_if_unbroken(file):
    def start():
        layers = nn.Linear(2, 3, rng=0), nn.Dropout(0.25, rng=1), nn.Linear(3, 1, rng=2)
        model = nn.Sequential(*layers, nn.Sigmoid())
        return model, optim.Adam(model.parameters(), lr=0.1), np.random.default_rng(3)

    def train(model, adam, rng, epochs):
        X, y = [[0.0, 1], [1, 0], [1, 1], [0, 0]], [1, 0, 1, 0]
        mg.fit(model, X, y, adam, epochs=epochs, batch_size=2, rng=rng)
        return np.concatenate([*model.state_dict().values()], None)

    path, resumed = ROOT / "tests" / "saved" / file, start()
    if path.suffix == ".pickle":
        resumed = pickle.loads(path.read_bytes())
    else:
        assert load_checkpoint(path, *resumed) == {"epoch": 3}
    close(train(*resumed, 2), train(*start(), 5))
