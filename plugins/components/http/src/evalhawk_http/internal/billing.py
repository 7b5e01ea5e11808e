"""What the backends need to report their calls' charges."""

from .._meter import Meter
from .._prices import tier_of, usage_fields

__all__ = ["Meter", "tier_of", "usage_fields"]
