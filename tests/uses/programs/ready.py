import http.server
import os
import select
import sys
import time
from pathlib import Path


class Health(http.server.BaseHTTPRequestHandler):
    """Well from the third request on."""

    asked = 0

    def do_GET(self):
        Health.asked += self.path == "/up"
        if Health.asked >= 3:
            Path("healthy").touch()
        self.send_response(204 if Health.asked >= 3 else 503)
        self.end_headers()


def serve(port):
    http.server.HTTPServer(("127.0.0.1", int(port)), Health).serve_forever()


def write_file():
    Path("pid").touch()
    time.sleep(50)


def log(stream):
    """500,000 bytes, with the sign in two writes, and more than a pipe holds on either side."""
    out = getattr(sys, stream).buffer
    for part in (b"." * 199_989 + b"now ser", b"ving", b"." * 300_000):
        out.write(part)
        out.flush()


def serve_after_much_output(port):
    """It logs more than a pipe holds once a client is waiting, and only then answers."""
    server = http.server.HTTPServer(("127.0.0.1", int(port)), Health)
    with server.socket.accept()[0]:  # the look at the port, which comes before the GET
        select.select([server.socket], [], [])
    print("." * 3_000_000, flush=True)
    server.serve_forever()


def flood():
    """Fills its keeper's backlog until it is held up, and then has more to write."""
    print("up", file=sys.stderr, flush=True)
    while not Path("go").exists():
        time.sleep(0.01)
    for _ in range(10_000_000 // select.PIPE_BUF):
        while not select.select([], [2], [], 0.2)[1]:
            Path("backlog").touch()
        os.write(2, bytes(select.PIPE_BUF))
    Path("backlog").touch()
    Path("done").touch()
