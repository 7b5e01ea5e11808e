"""The default of the records' mapping fields."""

from collections.abc import Callable
from typing import Any

# Calling `dict[str, Any]` would type-check too, but would double the time to make a record.
new_dict: Callable[[], dict[Any, Any]] = dict
