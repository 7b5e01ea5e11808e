"""What first-party plugins share with this one. It is no promise to other packages."""

from ._checkpoint import find_checkpoint
from ._runtime import Runtime

__all__ = ["Runtime", "find_checkpoint"]
