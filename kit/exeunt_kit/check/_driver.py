"""The file that `exeunt check` gives to pytest. Its journeys come from the command's own plugin."""

from typing import Any

import pytest


def _variants(config: pytest.Config) -> Any:
    plugin: Any = config.pluginmanager.get_plugin("exeunt-check")
    return plugin.variants
