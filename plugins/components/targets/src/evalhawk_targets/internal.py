"""What backends register their targets with. It may change in any release."""

from ._model import ModelTarget as ModelTarget
