"""Leave no process behind

A signal to a program does not reach its children. When the leader goes and a helper stays, the
helper keeps its memory, ports and locks, and each restart adds another. The usual culprit is a
launcher: `npx`, `npm run` and dash's `sh -c` all die of SIGTERM and leave the real program running.

The check ends the program in each orderly way that its kind has, and gives helpers a drain period
to follow. It finds them after `setsid` or a double fork too.

In Python, stop helpers in a `finally`, and make sure that SIGTERM runs it:

```python
import signal, subprocess, sys

signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
helper = subprocess.Popen(["sleep", "30"])
try:
    helper.wait()
finally:
    helper.terminate()
    helper.wait()
```

Node waits for its children, so passing the signal on is enough:

```js
import { spawn } from "node:child_process";

const helper = spawn("sleep", ["30"]);
for (const name of ["SIGTERM", "SIGINT"]) process.on(name, () => helper.kill());
```

A script's background jobs ignore Ctrl-C, so the script must stop them:

```sh
sleep 30 &
trap 'kill $!; wait; exit' TERM INT
wait
```

Symptoms: orphaned node processes; MCP servers pile up; child keeps running after the parent exits
"""

from exeunt_kit import Lab, segment
from exeunt_kit.check import Program, check, fails, fixture, passes


@check("No process is left", rule="leaves-nothing")
async def leaves_nothing(program: Program) -> None:
    for trial in await program.orderly_ends():
        if trial.after:
            drain = program.subject.deadlines.drain
            raise trial.violation(f"{drain:g} s later the tree was not empty")


@segment("A tool that ends whole passes", rule="leaves-nothing", platforms="posix")
async def well_behaved(lab: Lab) -> None:
    await passes(lab, leaves_nothing, fixture("cli"))


@segment("One that leaves a helper fails", rule="leaves-nothing", platforms="posix")
async def faulty(lab: Lab) -> None:
    subject = fixture("cli", "leaves-a-helper", deadlines={"drain": 0.02})
    await fails(lab, leaves_nothing, subject, saying="the tree was not empty")
