"""Each library behind the same few verbs, used as its own documentation recommends.

finish(argv)     run to the exit, and return the code
evidence(argv)   run to the exit, and return the code and the end of stderr
hold(argv)       a block that starts a program, and stops it gracefully on the way out
pump(chunks)     send bytes through `cat`, and count what comes back
"""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading
from pathlib import Path

from floor import Floor

PIPE, DEVNULL = subprocess.PIPE, subprocess.DEVNULL
READ = 1 << 20


class Library:
    backend = "asyncio"
    idle = ("sleep", "60")  # a program that this library's stop ends at once


async def pump_streams(writer, reader, chunks):
    async def write():
        for chunk in chunks:
            writer.write(chunk)
            await writer.drain()
        writer.close()

    writing, count = asyncio.create_task(write()), 0
    while data := await reader.read(READ):
        count += len(data)
    await writing
    return count


def pump_files(writer, reader, chunks):
    def write():
        with writer:
            for chunk in chunks:
                writer.write(chunk)

    (thread := threading.Thread(target=write)).start()
    count = sum(map(len, iter(lambda: reader.read1(READ), b"")))
    thread.join()
    return count


class Exeunt(Library):
    def __init__(self):
        import exeunt

        self.api, self.hold = exeunt, exeunt.spawn

    async def finish(self, argv):
        async with self.api.spawn(argv) as child:
            return (await child.wait()).code

    async def evidence(self, argv):
        exit = await (await self.api.spawn(argv)).wait()
        return exit.code, "\n".join(exit.stderr_tail)

    async def pump(self, chunks):
        async with self.api.spawn(["cat"], stdin=PIPE, stdout=PIPE) as child:
            return await pump_streams(child.stdin, child.stdout, chunks)


class ExeuntBlocking(Library):
    def __init__(self):
        from exeunt import sync

        self.api = sync

    async def finish(self, argv):
        with self.api.spawn(argv) as child:
            return child.wait().code

    async def evidence(self, argv):
        exit = self.api.spawn(argv).wait()
        return exit.code, "\n".join(exit.stderr_tail)

    @contextlib.asynccontextmanager
    async def hold(self, argv):
        with self.api.spawn(argv):
            yield

    async def pump(self, chunks):
        with self.api.spawn(["cat"], stdin=PIPE, stdout=PIPE) as child:
            return pump_files(child.stdin, child.stdout, chunks)


class Subprocess(Library):
    prefix = ()

    async def finish(self, argv):
        return subprocess.run([*self.prefix, *argv]).returncode

    @contextlib.asynccontextmanager
    async def hold(self, argv):
        with subprocess.Popen([*self.prefix, *argv]) as process:
            yield
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(3)
            process.kill()

    async def pump(self, chunks):
        with subprocess.Popen([*self.prefix, "cat"], stdin=PIPE, stdout=PIPE) as process:
            return pump_files(process.stdin, process.stdout, chunks)


class ExeuntRun(Subprocess):
    prefix = (Path(sys.executable).with_name("exeunt"), "run", "--")


class Asyncio(Library):
    async def finish(self, argv):
        return await (await asyncio.create_subprocess_exec(*argv)).wait()

    async def evidence(self, argv):
        process, tail = await asyncio.create_subprocess_exec(*argv, stderr=PIPE, limit=READ), b""
        while data := await process.stderr.read(READ):
            tail = (tail + data[-8192:])[-8192:]
        return await process.wait(), tail.decode()

    @contextlib.asynccontextmanager
    async def hold(self, argv):
        process = await asyncio.create_subprocess_exec(*argv)
        yield
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        try:
            async with asyncio.timeout(2):
                await process.wait()
        except TimeoutError:
            process.kill()
            await process.wait()

    async def pump(self, chunks):
        process = await asyncio.create_subprocess_exec("cat", stdin=PIPE, stdout=PIPE, limit=READ)
        count = await pump_streams(process.stdin, process.stdout, chunks)
        await process.wait()
        return count


class Trio(Library):
    backend = "trio"

    def __init__(self):
        import trio

        self.api = trio

    async def finish(self, argv):
        return (await self.api.run_process(argv, stdin=None, check=False)).returncode

    async def evidence(self, argv):
        done = await self.api.run_process(argv, capture_stderr=True, check=False)
        return done.returncode, done.stderr[-8192:].decode()

    @contextlib.asynccontextmanager
    async def hold(self, argv):
        process = await self.api.lowlevel.open_process(argv)
        yield
        process.terminate()
        with self.api.move_on_after(2):
            await process.wait()
        process.kill()
        await process.wait()


class Muse(Library):
    idle = ("cat",)

    def __init__(self):
        from muse_code.connection import MuseServeChild

        self.spawn = MuseServeChild.spawn

    async def finish(self, argv):
        return (await self.evidence(argv))[0]

    async def evidence(self, argv):
        child = await self.spawn(argv[0], args=argv[1:])
        exit = await child.exit
        return exit.exit_code or 0, "\n".join(child.stderr_tail)

    @contextlib.asynccontextmanager
    async def hold(self, argv):
        # It has no use for a wait after EOF unless the program reads its stdin.
        wait = 2000 if argv == self.idle else 0
        child = await self.spawn(argv[0], args=argv[1:], shutdown_timeout_ms=wait)
        yield
        await child.close()


class Mcp(Library):
    idle = ("cat",)

    def __init__(self):
        from mcp.client import stdio

        self.api = stdio

    def hold(self, argv):
        server = self.api.StdioServerParameters(command=argv[0], args=list(argv[1:]))
        return self.api.stdio_client(server)


class Processkit(Library):
    def __init__(self):
        import processkit

        self.api = processkit

    @staticmethod
    def leave_root():
        """As root it would make cgroups on this machine. Its users mostly cannot."""
        if os.geteuid() == 0:
            os.setgroups([])
            os.setgid(65534)
            os.setuid(65534)

    def command(self, argv):
        return self.api.Command(argv[0], list(argv[1:])).kill_on_parent_death()

    async def finish(self, argv):
        return await self.api.Command(argv[0], list(argv[1:])).aexit_code()

    async def evidence(self, argv):
        result = await self.command(argv).output_limit(max_bytes=8192, max_lines=100).aoutput()
        return result.code, result.stderr

    @contextlib.asynccontextmanager
    async def hold(self, argv):
        plain = self.api.Command(argv[0], list(argv[1:]))  # the death signal slows its spawn
        process = await (plain if argv == self.idle else self.command(argv)).astart()
        yield
        await process.ashutdown(2)


LIBRARIES = {
    "exeunt": Exeunt,
    "exeunt.sync": ExeuntBlocking,
    "exeunt run": ExeuntRun,
    "asyncio": Asyncio,
    "subprocess": Subprocess,
    "trio": Trio,
    "muse-code-sdk": Muse,
    "mcp": Mcp,
    "processkit-py": Processkit,
    "floor": Floor,
}
