"""The subject that is a command-line tool with a long job."""

import time

from . import conduct
from .orders import Orders


def run(orders: Orders) -> int:
    conduct.start(orders)
    while True:
        conduct.write(orders, b"working\n")
        time.sleep(0.05)
