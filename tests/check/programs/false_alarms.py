import json
import os
import select
import signal
import socket
import subprocess
import sys
import time


def follow_the_leader():
    leader, its_end = os.pipe()
    if os.fork() == 0:
        signal.alarm(60)
        os.close(its_end)
        os.setsid()
        print("up")
        os.read(leader, 1)
        time.sleep(0.3)
        os._exit(0)
    signal.pause()


def start_a_group():
    """As `timeout` does."""
    os.setpgid(0, 0)
    print("up")
    signal.pause()


def daemonise():
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            print("up")
            os.closerange(0, 3)
            os.execve("/bin/sleep", ["sleep", "31"], {})
        os._exit(0)
    os.wait()
    signal.pause()


def answer_once():
    print(json.dumps({"id": json.loads(input())["id"], "result": {}}))
    sys.stdin.read()


def trace_at_the_start():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    print("Traceback (most recent call last):\nup", file=sys.stderr)
    signal.pause()


def last_words(text):
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(text))
    print("up")
    signal.pause()


def trace_and_log_much():
    last_words("Traceback (most recent call last):\n" + "closing a connection\n" * 50_000)


def slow_to_stop(work):
    def stop(*_):
        until = time.monotonic() + 5
        while time.monotonic() < until:
            if work == "sleep":
                signal.pause()

    signal.signal(signal.SIGTERM, stop)
    print("up")
    signal.pause()


def same_port(port):
    assert int(port) == int(os.environ["SAME"])


def _listen(port):
    return socket.create_server(("127.0.0.1", int(port)))


def _request_at_sigterm(port):
    """Wait for SIGTERM. Return the connection that has made a request by then, or exit."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    listener = _listen(port)
    signal.sigwait([signal.SIGTERM])
    while select.select([listener], [], [], 0)[0]:
        connection, _ = listener.accept()
        if select.select([connection], [], [], 0)[0] and connection.recv(4096):
            return connection
    sys.exit(0)


def wait_for_the_last_client(port):
    connection = _request_at_sigterm(port)
    connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
    connection.recv(1)


def stream_with_no_length(port):
    _request_at_sigterm(port).sendall(b"HTTP/1.0 200 OK\r\n\r\nthe first row of ten\n")


def orphan_brief_work(port):
    _request_at_sigterm(port)
    subprocess.Popen(["sleep", "2"])


def leave_the_port_to_a_worker(port):
    listener = _listen(port)
    script = "read never; sleep 4"  # which goes on for that long once we have gone
    keys = {"stdin": subprocess.PIPE, "pass_fds": [listener.fileno()]}
    worker = subprocess.Popen(["sh", "-c", script], **keys)
    print("up")
    worker.wait()
