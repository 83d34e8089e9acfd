"""Tidies the API reference. mkdocstrings loads it."""

from typing import Any

import griffe


class Tidy(griffe.Extension):
    def on_attribute(self, *, attr: griffe.Attribute, **others: Any) -> None:
        """Show constants and type aliases, but not how any other value is worked out."""
        is_alias = "module-attribute" in attr.labels and not attr.name.isupper()
        if isinstance(attr.value, griffe.Expr) and not is_alias:
            attr.value = None

    def on_function(self, *, func: griffe.Function, **others: Any) -> None:
        """Label a context manager, whose annotation says that it is an iterator."""
        for decorator in func.decorators:
            if decorator.callable_path.endswith("contextmanager"):
                func.labels.add("with")
