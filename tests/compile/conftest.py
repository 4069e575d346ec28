import pytest


@pytest.fixture(autouse=True)
def numba():
    return pytest.importorskip("numba", reason="Numba is not installed")
