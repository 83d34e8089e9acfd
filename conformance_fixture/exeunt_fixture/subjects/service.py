"""The subject that serves HTTP on a loopback port."""

import socket
import sys

from . import conduct
from .orders import Orders

_ANSWER = b"HTTP/1.1 %d -\r\nContent-Length: 5\r\n\r\ndone\n"


def run(orders: Orders) -> int:
    slow: list[socket.socket] = []

    def finish_requests() -> None:
        while slow:
            _answer(slow.pop(), 200)

    # Bound before the helper is forked, which then holds the port; deaf until the handlers are in.
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.bind(("127.0.0.1", orders.port))
    conduct.start(orders, finish_requests)
    listener.listen()
    print(f"listening on port {listener.getsockname()[1]}", file=sys.stderr)
    while True:
        connection, _ = listener.accept()
        request = connection.recv(4096)
        if request.startswith(b"GET /slow "):
            slow.append(connection)
        elif request:
            _answer(connection, 200 if request.startswith(b"GET /work ") else 404)
        else:
            connection.close()


def _answer(connection: socket.socket, status: int) -> None:
    with connection:
        try:
            connection.sendall(_ANSWER % status)
        except OSError:
            pass  # The client has gone.
