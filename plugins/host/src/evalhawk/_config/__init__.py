"""A run's configuration: read from a file, merged with flags or keywords, and resolved once."""

from .merging import DEFAULT_FILE, merged, open_config, read_config_file
from .resolving import Config, make_config
from .settings import Settings

__all__ = [
    "DEFAULT_FILE",
    "Config",
    "Settings",
    "make_config",
    "merged",
    "open_config",
    "read_config_file",
]
