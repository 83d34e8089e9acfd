import signal
import subprocess
import sys
import time


def reload_on_hup():
    workers = [subprocess.Popen(["sleep", "30"])]

    def reload(*_):
        workers.append(subprocess.Popen(["sleep", "30"]))
        workers.pop(0).kill()

    signal.signal(signal.SIGHUP, reload)
    print("up")
    time.sleep(30)


def ignore_hup_and_run_helpers():
    signal.signal(signal.SIGHUP, lambda *_: None)
    print("up")
    for _ in range(300):
        subprocess.run(["sleep", "0.1"])


def deaf_at_the_end():
    time.sleep(0.8)
    signal.signal(signal.SIGTERM, lambda *_: None)
    time.sleep(0.4)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    print("up")
    time.sleep(30)


def forward_once(command):
    def forward(number, _):
        signal.signal(number, signal.SIG_IGN)
        child.send_signal(number)

    child = subprocess.Popen([command], start_new_session=True)
    signal.signal(signal.SIGINT, forward)
    child.wait()


def deaf_after_a_handler_that_works():
    """As under Node, which takes SIGTERM over before the program does."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    time.sleep(1.8)
    signal.signal(signal.SIGTERM, lambda *_: None)
    time.sleep(1.2)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    print("up")
    time.sleep(30)
