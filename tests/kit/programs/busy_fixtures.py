import subprocess
import threading

import pytest
from leak_helpers import noted

BRIEF, LONG = ["sleep", "0.05"], ["sleep", "50"]


def relay(stop, codes, running):
    """Always has a helper running, and holds no handle where it could be found."""
    earlier = subprocess.Popen(BRIEF)
    while not stop.is_set() and len(codes) < 1000:
        later = subprocess.Popen(BRIEF)
        running.set()
        codes.append(earlier.wait())
        earlier = later
    earlier.wait()


@pytest.fixture(scope="module")
def monitor():
    stop, codes, running = threading.Event(), [], threading.Event()
    (thread := threading.Thread(target=relay, args=(stop, codes, running))).start()
    yield running
    stop.set()
    thread.join()
    assert set(codes) == {0}


@pytest.fixture(scope="module")
def large():
    app = {"rows": [[n] for n in range(100_000)], "workers": {"default": []}}
    yield app
    for worker in app["workers"]["default"]:
        worker.kill()
        worker.wait()


@pytest.mark.parametrize("again", range(2))
def test_beside_a_thread(monitor, again):
    monitor.clear()
    assert monitor.wait(30)


def test_starts_through_a_large_fixture(large):
    large["workers"]["default"].append(subprocess.Popen(LONG))


def test_own_leak(monitor, large):
    noted("own", subprocess.Popen(LONG).pid)
