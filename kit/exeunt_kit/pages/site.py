"""Every generated page, and its place in the navigation."""

from collections.abc import Sequence

from .cookbook import Chapter
from .indexes import by_chapter, by_rule, by_symptom
from .recipe_page import recipe_page


def pages(chapters: Sequence[Chapter]) -> dict[str, str]:
    """Return Markdown by path."""
    entries = [entry for chapter in chapters for entry in chapter.entries]
    return {
        "cookbook/index.md": by_chapter(chapters),
        "cookbook/symptoms.md": by_symptom(chapters),
        "rules.md": by_rule(chapters),
        **{f"cookbook/{entry.recipe.name}.md": recipe_page(entry) for entry in entries},
    }


def navigation(chapters: Sequence[Chapter]) -> list[dict[str, list[str]]]:
    """Return the paths of the recipes' pages under each chapter's title."""
    return [
        {chapter.title: [f"cookbook/{entry.recipe.name}.md" for entry in chapter.entries]}
        for chapter in chapters
    ]
