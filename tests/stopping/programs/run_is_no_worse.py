import asyncio
import signal
import subprocess
import sys
import termios
import time
import tty

import exeunt
from support.stopping import EXEUNT_RUN


def burn(seconds):
    while time.process_time() < float(seconds):
        pass


def spoil_the_terminal():
    tty.setraw(0)
    print("\x1b[?25lspoiled", flush=True)
    time.sleep(50)


def end_then_ask(owner, *argv):
    """End a foreground program on SIGUSR1, and then use the terminal."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    plan = exeunt.StopPlan(grace=0.1)

    async def with_asyncio():
        async with exeunt.spawn(argv, foreground=True, stop=plan):
            signal.sigwait([signal.SIGUSR1])

    if owner == "asyncio":
        asyncio.run(with_asyncio())
    elif owner == "blocking":
        with exeunt.sync.spawn(argv, foreground=True, stop=plan):
            signal.sigwait([signal.SIGUSR1])
    else:
        with subprocess.Popen([*EXEUNT_RUN, "--grace", "0.1", "--", *argv]) as wrapper:
            signal.sigwait([signal.SIGUSR1])
            wrapper.terminate()
    print("modes", termios.tcgetattr(0)[3], flush=True)
    print("got", sys.stdin.readline())


def count(expected):
    """Says how many of one real-time signal it has had, whenever it gets the next."""
    counted, asks = signal.SIGRTMIN, signal.SIGRTMIN + 1
    signal.pthread_sigmask(signal.SIG_BLOCK, [counted, asks])
    print("up", flush=True)
    total = 0
    while True:
        if signal.sigwait([counted, asks]) == asks:
            print(total, flush=True)
        elif (total := total + 1) == int(expected):
            print("all", flush=True)
