"""Strings in place of bytes, and lines as they come."""

import asyncio
import subprocess

import pytest

import exeunt
from exeunt._model import lines as lines_module
from support.programs import programs_of

program = programs_of(__file__)
ECHO = program("echo")
PIPES = {"stdin": exeunt.PIPE, "stdout": exeunt.PIPE}


def take(api, child, count=None):
    """Some or all of the lines, from a new call of `lines`."""

    async def collect(found):
        async for line in child.lines():
            found.append(line)
            if len(found) == count:
                break
        return found

    if api.runner:
        return api(collect, [])
    return list(child.lines()) if count is None else [next(child.lines()) for _ in range(count)]


@pytest.mark.parametrize(
    "options",
    [
        {"text": True},
        # Under Wine, subprocess cannot read back its own UTF-16.
        pytest.param({"encoding": "utf-16"}, marks=pytest.mark.posix),
        {"encoding": "ascii", "errors": "replace"},
    ],
    ids=str,
)
def test_run_in_text_mode_gives_what_subprocess_gives(api, options):
    text = "plain\nwindows\r\nmac\rend" + ("" if "text" in options else " é€")
    result = api(api.module.run, ECHO, input=text, stderr=exeunt.PIPE, **options)
    done = subprocess.run(ECHO, input=text, capture_output=True, **options)
    assert (result.stdout, result.stderr) == (done.stdout, done.stderr)


def test_bad_bytes_raise_but_a_character_that_we_cut_does_not(api):
    with pytest.raises(UnicodeDecodeError):
        api(api.module.run, program("write", "61ff"), encoding="utf-8")
    cut = api(api.module.run, program("write", "61e282ac"), encoding="utf-8", max_output=3)
    assert (cut.stdout, cut.ok) == ("a", False)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"text": True, "input": b"x"}, TypeError, "a string in text mode"),
        ({"input": "x"}, TypeError, "unless text=True"),
        ({"encoding": "utf-9"}, LookupError, "utf-9"),
        ({"errors": "shrug"}, LookupError, "shrug"),
        ({"max_output": -1}, ValueError, "max_output"),
        ({"stdout": exeunt.TEE}, ValueError, "are for stderr"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(api, options, error, words):
    with pytest.raises(error, match=words):
        api(api.module.run, ["no-such-program"], **options)


def test_a_childs_streams_carry_strings(api):
    child = api.spawn(ECHO, encoding="utf-8", **PIPES)
    api(child.stdin.write, "é one\ntwo\nthree")
    assert api(child.stdout.readline) == "é one\n"
    assert api(child.stdout.read, 2) == "tw"
    api(child.stdin.close)
    assert api(child.stdout.read) == "o\nthree"
    assert api(child.stdout.readline) == ""


@pytest.mark.parametrize("text", [False, True])
def test_lines_come_as_they_are_written_and_a_second_call_goes_on(api, text):
    child = api.spawn(ECHO, text=text, **PIPES)
    api(child.stdin.write, "a\nb\n\nlast" if text else b"a\r\nb\n\nlast")
    assert take(api, child, 1) == ["a"]
    api(child.stdin.close)
    assert take(api, child) == ["b", "", "last"]


def test_a_line_may_be_long_and_hold_bad_bytes(api):
    child = api.spawn(program("long_line", 3_000_000), stdout=exeunt.PIPE)
    first, second = take(api, child)
    assert (first == "x" * 3_000_000, second[:3]) == (True, "end")


def test_readline_loses_nothing_of_a_long_line(api):
    child = api.spawn(program("long_line", 3_000_000), stdout=exeunt.PIPE)
    assert len(api(child.stdout.readline)) == 3_000_001


def test_a_cancelled_readline_keeps_the_start_of_its_line():
    async def main():
        pipes = {"stdin": exeunt.PIPE, "stdout": exeunt.PIPE, "ready": exeunt.Ready(log="half")}
        async with exeunt.spawn(program("half_a_line"), text=True, **pipes) as child:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(child.stdout.readline(), 0.01)
            child.stdin.close()
            return await child.stdout.readline()

    assert asyncio.run(main()) == "half, and the rest\n"


def test_a_line_over_the_limit_raises_and_can_be_had_in_parts(api, monkeypatch):
    monkeypatch.setattr(lines_module, "MAX_LINE", 200_000)
    child = api.spawn(program("long_line", 300_000), stdout=exeunt.PIPE)
    with pytest.raises(ValueError, match="over 200000 characters"):
        take(api, child)
    assert "".join(take(api, child)[:-1]) == "x" * 300_000


def test_lines_need_a_pipe(api):
    with pytest.raises(ValueError, match=r"stdout=exeunt\.PIPE"):
        take(api, api.spawn(ECHO))


@pytest.mark.posix
def test_text_that_is_cut_short_keeps_its_last_line_ending(api):
    result = api(api.module.run, ["printf", r"50\r100"], text=True, max_output=3)
    assert result.stdout == "50\n"
