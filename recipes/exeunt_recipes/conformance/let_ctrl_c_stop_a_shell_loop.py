"""Let Ctrl-C stop a shell loop

When a command exits after Ctrl-C, even with 130, bash takes it that the command used the press for
its own ends, and runs the next one. `for f in *; do tool "$f"; done` then needs a press for each
file. The loop stops only if the command died of SIGINT.

So clean up, restore the default action, and send yourself the signal. In Python:

```python
import signal, sys, time

try:
    time.sleep(30)  # the work
except KeyboardInterrupt:
    print("saved", file=sys.stderr)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)
```

In Node, `once` has removed the listener by the time that it runs:

```js
setTimeout(() => {}, 30_000); // the work
process.once("SIGINT", () => {
  console.error("saved");
  process.kill(process.pid, "SIGINT");
});
```

In a shell:

```sh
trap 'echo saved >&2; trap - INT; kill -INT $$' INT
sleep 30
```

Symptoms: cannot interrupt a for loop; script continues after Ctrl-C; exit 130 or SIGINT
"""

from exeunt_kit import Lab, segment
from exeunt_kit.check import Blocked, Program, check, fails, fixture, passes, stimuli


@check("It dies of SIGINT on Ctrl-C", rule="interrupt-stops-a-shell-loop")
async def dies_of_sigint(program: Program) -> None:
    trial = await program.trial(stimuli.CtrlC())
    if not trial.ended:
        raise Blocked("ends-on-ctrl-c")
    if trial.status != "SIGINT":
        raise trial.violation("a shell loop would carry on")


@segment(
    "A tool that dies of the signal passes", rule="interrupt-stops-a-shell-loop", platforms="posix"
)
async def well_behaved(lab: Lab) -> None:
    await passes(lab, dies_of_sigint, fixture("cli"))


@segment("One that exits 130 fails", rule="interrupt-stops-a-shell-loop", platforms="posix")
async def faulty(lab: Lab) -> None:
    await fails(lab, dies_of_sigint, fixture("cli", "exits-on-int"), saying="exited 130")
