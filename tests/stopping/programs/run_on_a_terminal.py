import asyncio
import getpass
import os
import signal
import sys

import exeunt


def blocking(*argv):
    with exeunt.sync.spawn(argv, foreground=True) as child:
        sys.exit(child.wait().code)


def with_asyncio(*argv):
    async def main():
        async with exeunt.spawn(argv, foreground=True) as child:
            return (await child.wait()).code

    sys.exit(asyncio.run(main()))


def ask_for_a_password():
    print(getpass.getpass("password: ")[::-1])


def leave_the_group(*argv):
    os.setpgid(0, 0)
    os.execv(argv[0], argv)


def hear_ctrl_z_after_fg():
    from exeunt._system.posix.wrapper import Signals

    signals = Signals([])
    for number in (signal.SIGTSTP, signal.SIGUSR1, signal.SIGCONT):
        signal.raise_signal(number)
    print(*(signal.Signals(number).name for number, _ in signals.take(os.getpid(), os.getpgrp())))
    signals.close()
