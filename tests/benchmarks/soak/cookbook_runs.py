"""The cookbook, again and again with every core loaded, and once across a socket.

usage: cookbook_runs.py [RUNS]
"""

import os
import sys
import time
from pathlib import Path

import exeunt
import exeunt_recipes

PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
RECIPES = Path(exeunt_recipes.__file__).parent
LIMIT = 600
BURNER = f"import signal; signal.alarm({LIMIT})\nwhile True: pass"
SERVER = """
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver
sock = socketserver.bind_and_listen(("127.0.0.1", 0), get_execmodel("thread"))
print("port", sock.getsockname()[1], flush=True)
socketserver.startserver(sock, loop=False)
"""


def cookbook(title, *arguments):
    start = time.monotonic()
    result = exeunt.sync.run([*PYTEST, RECIPES, *arguments], timeout=LIMIT, stderr=exeunt.STDOUT)
    lines = result.stdout.decode(errors="replace").splitlines()
    passed = result.exit.code == 0
    print(
        f"{title} ({time.monotonic() - start:.0f} s):", *lines[-1 if passed else -60 :], sep="\n  "
    )
    return passed


def loaded(number):
    with exeunt.sync.Group() as burners:
        for _ in range(os.cpu_count()):
            burners.spawn([sys.executable, "-c", BURNER])
        return cookbook(f"run {number}, loaded", "-n", "4")


def across_sockets():
    with exeunt.sync.Group() as servers:
        workers = []
        for _ in range(2):
            argv = [sys.executable, "-c", SERVER]
            server = servers.spawn(argv, stdout=exeunt.PIPE, timeout=LIMIT)
            port = next(line for line in server.stdout if line.startswith(b"port")).split()[1]
            workers.append(f"--tx=socket=127.0.0.1:{int(port)}")
        return cookbook("on workers behind loopback sockets", "--dist=load", *workers)


def main(runs=20):
    outcomes = [across_sockets(), *(loaded(number + 1) for number in range(runs))]
    sys.exit(f"{outcomes.count(False)} runs failed" if False in outcomes else 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
