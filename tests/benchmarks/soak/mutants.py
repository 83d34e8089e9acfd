"""Take each guarantee out of a copy of the SDK, and see that a test or a recipe notices.

usage: mutants.py [WORD]      only the mutants whose titles hold WORD
"""

import logging
import os
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

import exeunt

ROOT = Path(__file__).parents[3]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-x", "--tb=no", "-p", "no:cacheprovider"]


def run_tests(judge, edit=None):
    """The test that failed first, or None. The real SDK ends whatever the mutant leaks."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(ROOT / "sdk/exeunt", Path(folder, "exeunt"))
        if edit:
            path, old, new = edit
            text = (copy / path).read_text()
            assert old in text, f"{path} no longer holds {old!r}"
            (copy / path).write_text(text.replace(old, new))
        env = {**os.environ, "PYTHONPATH": folder}
        plan = exeunt.StopPlan(grace=0.5, linger=0)
        result = exeunt.sync.run([*PYTEST, *judge], cwd=ROOT, env=env, timeout=90, stop=plan)
    if result.timed_out:
        return "a test that never ended"
    lines = result.stdout.decode(errors="replace").splitlines()
    assert result.exit.code in (0, 1), "\n".join(lines)
    failed = (line.split()[1] for line in lines if line.startswith(("FAILED", "ERROR")))
    return next(failed, None)


def main(word=""):
    logging.getLogger("exeunt").disabled = True  # mutants are meant to leak
    mutants = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    chosen = {title: mutant for title, mutant in mutants.items() if word in title}
    survived = []
    for title, mutant in chosen.items():
        judge = mutant["judge"].split()
        assert (failure := run_tests(judge)) is None, f"{failure} fails with nothing taken out"
        failure = run_tests(judge, (mutant["file"], mutant["old"], mutant["new"]))
        print(f"{title}: {f'caught by {failure}' if failure else 'NOT CAUGHT'}", flush=True)
        survived += [title] * (failure is None)
    print(f"{len(chosen) - len(survived)} of {len(chosen)} caught")
    sys.exit(bool(survived))


if __name__ == "__main__":
    main(*sys.argv[1:])
