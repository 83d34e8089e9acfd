"""The ways into the cookbook: by chapter, by symptom and by rule."""

from collections.abc import Sequence

from .. import catalogue
from .cookbook import Chapter, Entry
from .markup import page, table, text


def link(entry: Entry, folder: str = "") -> str:
    return f"[{text(entry.recipe.title)}]({folder}{entry.recipe.name}.md)"


def recipe_list(chapter: Chapter, folder: str = "") -> str:
    return "\n".join(f"- {link(entry, folder)}" for entry in chapter.entries)


def by_chapter(chapters: Sequence[Chapter]) -> str:
    return page(
        "# The cookbook",
        f"Each of these {sum(len(chapter.entries) for chapter in chapters)} recipes is one task,"
        " with code that runs as it stands and the outcomes that it gave when this site was built."
        " If something is already going wrong, look it up [by symptom](symptoms.md).",
        *(page(f"## {text(c.title)}", c.summary, recipe_list(c)) for c in chapters),
    )


def by_symptom(chapters: Sequence[Chapter]) -> str:
    blocks = [
        "---\nsearch:\n  exclude: true\n---",
        "# By symptom",
    ]  # The recipes are found instead.
    for chapter in chapters:
        rows = [("<br>".join(map(text, e.recipe.symptoms)), link(e)) for e in chapter.entries]
        blocks += [f"## {text(chapter.title)}", table(("What you see", "Recipe"), rows)]
    return page(*blocks)


def by_rule(chapters: Sequence[Chapter]) -> str:
    entries = [entry for chapter in chapters for entry in chapter.entries]
    blocks = [
        "# Rules",
        "What exeunt promises, and what [`exeunt check`](checking.md) asks of any program. A"
        " failure names its rule, and each rule is asserted on real processes by the recipes"
        " listed under it.",
    ]
    for chapter in chapters:
        blocks.append(f"## {text(chapter.title)}")
        for rule in catalogue.CHAPTERS.get(chapter.name, ()):
            proofs = [link(entry, "cookbook/") for entry in entries if rule.id in entry.rules]
            notes = {
                "Level": rule.kinds and f"{rule.level}, for {', '.join(rule.kinds)}",
                "Basis": text(rule.basis),
                "If it fails": text(rule.advice),
                "Proved by": " · ".join(proofs),
            }
            lines = "<br>".join(f"**{name}:** {note}" for name, note in notes.items() if note)
            blocks += [f"### {rule.id} {{ .rule }}", text(rule.sentence), f"{lines}\n{{ .notes }}"]
    return page(*blocks)
