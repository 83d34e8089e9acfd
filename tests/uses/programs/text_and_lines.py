import sys

out = sys.stdout.buffer


def echo():
    while data := sys.stdin.buffer.read1():
        for stream in (out, sys.stderr.buffer):
            stream.write(data)
            stream.flush()


def write(hexadecimal):
    out.write(bytes.fromhex(hexadecimal))


def long_line(size):
    out.write(b"x" * int(size) + b"\nend\xff")


def half_a_line():
    print("half", end="", flush=True)
    sys.stdin.read()
    print(", and the rest")
