"""The commands that a recipe's page offers."""

import ast

from .. import catalogue
from ..recipe import Recipe

_SUBJECTS = {"service": "--ready-port -- YOUR-PROGRAM {port}", "wrapper": "-- YOUR-PROGRAM {child}"}
# These rules need something that the command line cannot say.
_DECLARED = {"honours-exit-table": "exits", "finishes-in-flight": "slow-request"}


def run_lines(recipe: Recipe) -> list[str]:
    """Return the commands that copy a recipe's client code and run the copy."""
    return [f"exeunt copy {recipe.name}", f"python {recipe.path.name}"]


def check_lines(recipe: Recipe) -> list[str]:
    """Return the commands that hold a reader's own program to a conformance recipe."""
    kinds: dict[str, str] = {}
    for node in ast.walk(ast.parse(recipe.checks)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "check":
            given = {each.arg: each.value for each in node.keywords}
            rule = catalogue.find(ast.literal_eval(given["rule"]))
            kinds.setdefault(rule.id, "cli" if "cli" in rule.kinds else rule.kinds[0])
    return [_check_line(rule, kind) for rule, kind in kinds.items()]


def _check_line(rule: str, kind: str) -> str:
    if rule in _DECLARED:
        return f"exeunt check --rule {rule}  # with `{_DECLARED[rule]}` declared in exeunt.toml"
    return f"exeunt check --kind {kind} --rule {rule} {_SUBJECTS.get(kind, '-- YOUR-PROGRAM')}"
