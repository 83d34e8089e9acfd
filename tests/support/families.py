"""Small trees of Python processes, for platforms where the fixture cannot fork."""

import contextlib
import sys
import textwrap

import psutil

# A virtual environment's python.exe is a launcher, whose pid is not the program's.
PYTHON = getattr(sys, "_base_executable", sys.executable)
EXEUNT = [sys.executable, "-c", "import sys, exeunt_kit.cli; sys.exit(exeunt_kit.cli.main())"]
PRELUDE = """
import os, signal, subprocess, sys, threading, time
cap = threading.Timer(60, os._exit, [142]); cap.daemon = True; cap.start()
def say(*words): os.write(1, " ".join(map(str, words)).encode() + b"\\n")
def sleeper(**options):
    return subprocess.Popen([sys.executable, "-IS", "-c", "import time; time.sleep(60)"], **options)
"""


def script(code):
    return [PYTHON, "-I", "-S", "-c", PRELUDE + textwrap.dedent(code)]


@contextlib.contextmanager
def processes_named_on(line):
    """The processes whose pids a script printed. Any that is left at the end is killed."""
    processes = [psutil.Process(int(word)) for word in line.split()]
    assert processes
    assert all(process.pid > 1 for process in processes)
    try:
        yield processes
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
