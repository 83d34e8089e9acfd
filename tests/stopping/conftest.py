import asyncio
import signal
import sys

import pytest

from exeunt_kit import Lab
from exeunt_kit.workspace import Workspace
from support.stopping import Api

collect_ignore_glob = ["test_*.py"] if sys.platform == "win32" else []

# Less than a fixture's own lifetime, so that its expiry can never pass for a stop.
LIMIT = 40


@pytest.fixture(autouse=True)
def lab(request):
    """A fresh folder, a time limit, and afterwards a search of the process table for leaks."""
    workspace = Workspace()
    before = signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"not done after {LIMIT} s"))
    signal.alarm(LIMIT)
    try:
        yield Lab(workspace, request.path)
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)
        leaks = workspace.mark.leaks()
        workspace.close()
    assert not leaks


@pytest.fixture(params=["blocking", "asyncio", "uvloop"])
def api(request, lab):
    if request.param == "blocking":
        with (api := Api()).blocks:
            yield api
    else:
        loop_factory = __import__(request.param).new_event_loop
        with asyncio.Runner(loop_factory=loop_factory) as runner, (api := Api(runner)).blocks:
            yield api
