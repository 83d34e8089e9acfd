import sys


def exit_on_eof(code):
    sys.stdin.read()
    sys.exit(int(code))
