import pytest


@pytest.fixture
def replay(monkeypatch):
    """`jit` as it is without Numba."""
    monkeypatch.setattr("minigrad.compile.jit.has_numba", lambda: False)


@pytest.fixture(params=["numba", "replay"])
def backend(request):
    request.getfixturevalue(request.param)
    return request.param
