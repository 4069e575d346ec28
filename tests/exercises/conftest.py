import multiprocessing.forkserver

import pytest

from minigrad.exercises import child


@pytest.fixture(scope="package", autouse=True)
def forks_from_a_server():
    """The command has one thread and may fork. pytest has several, so it does as macOS does."""
    with pytest.MonkeyPatch.context() as patch:
        if child.START_METHOD != "spawn":
            # Each child imports the main script again, which is quick once pytest is loaded.
            multiprocessing.set_forkserver_preload(["pytest", *child.PRELOADED])
            multiprocessing.forkserver.ensure_running()
            patch.setattr(child, "START_METHOD", "forkserver")
        yield
