import fcntl
import os
import select
import signal
import sys

from support.hosts import answer, helper, line, read, send, write


def check_the_order():
    for n in range(9):
        call = read()
        send(id=call["id"], result=call["params"][0] == n)


def answer_fifty_and_exit():
    size = 1000
    if hasattr(fcntl, "F_SETPIPE_SZ"):  # more than one pass of the loop will read
        size = fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 1 << 20) // 52
    helper()
    answer(size)
    ids = [read()["id"] for _ in range(51)]
    write(b"".join(line(id=id, result="x" * size) for id in ids[:50]).rstrip())
    print("last words", file=sys.stderr, flush=True)
    os._exit(3)


def answer_at_length_and_exit():
    helper()
    answer("x" * 9_000_000)
    os._exit(1)


def exit_behind_a_flood():
    def flood():
        while True:
            send(method="noise", params="x" * 30_000)

    helper(flood)
    read()
    os._exit(7)


def never_read():
    helper()
    answer(None)
    signal.pause()


def close(descriptor):
    os.close(int(descriptor))
    signal.pause()


def close_stdin_on_a_call():
    select.select([0], [], [])
    os.close(0)
    signal.pause()


def log_the_method():
    print(read()["method"], file=sys.stderr)


def answer_both_late():
    read(), read()
    send(id=1, result=1)
    send(id=2, result=2)


def answer_badly():
    answer("x" * 2000)
    write(b'{"id":%d,"result":oops}\n' % read()["id"])
    send(id=read()["id"], error="no")
    for id in ([], True, 99, None, "four"):
        send(id=id, result="not ours")
    send(method=5)
    send(jsonrpc="2.0", id=read()["id"], result="fine", error=None, unknown=1)


def notify_in_a_burst():
    write(b"".join(line(method="n", params=n) for n in range(20_000)))
    answer(None)


def ask_five_things():
    call = read()
    for method in ("double", "refuse", "break", "unsendable", "unknown"):
        send(id=method, method=method, params=21)
    replies = [read() for _ in range(5)]
    heard = {r["id"]: r.get("result") or r["error"]["code"] for r in replies}
    send(id=call["id"], result=heard)


def ask_too_much():
    call = read()
    write(b"".join(line(id=n, method="wait") for n in range(1025)))
    send(id=call["id"], result=read())


def ask_in_a_burst():
    call = read()
    write(b"".join(line(id=n, method="a") for n in range(5000)))
    send(id=call["id"], result=sum("result" in read() for _ in range(5000)))


def ask_too_much_and_exit():
    call = read()
    requests = b"".join(line(id=n, method="wait", params=["x" * 200]) for n in range(10_000))
    write(requests + line(id=call["id"], result="last"))


def ask_and_never_read():
    call = read()
    for _ in range(10_000):
        send(id="x" * 800, method="ask")
    send(id=call["id"], result=None)
    signal.pause()


def ask_back():
    call = read()
    send(id=0, method=call["method"])
    send(id=call["id"], result=read())


def answer_amid_noise():
    call = read()
    write(b"y\n" * 500_000 + line(id=call["id"], result="found") + b"{\n" * 500_000)


def ask_and_exit_with_the_answer():
    send(id=1, method="save")
    sys.exit(read()["result"])
