"""Notices a chat template that leaves the conversation out of the prompt."""

_ENOUGH_REPLIES = 5
_TELLING_SPREAD = 40  # characters: texts this far apart in length all but never count alike
_SHORTEST_TEMPLATE = 50  # tokens: smaller constant counts come from mocks and gateways


class BlindnessWatch:
    """Such a server counts the same input tokens whatever it is sent."""

    def __init__(self) -> None:
        self.settled = False
        self._tokens = 0
        self._lengths: set[int] = set()

    def is_blind(self, characters: int, tokens: int | None) -> bool:
        """Note one reply. Return True once, when the replies so far show the fault."""
        if tokens is None or tokens < _SHORTEST_TEMPLATE or self._tokens not in (0, tokens):
            self.settled = True
            return False
        self._tokens = tokens
        self._lengths.add(characters)
        spread = max(self._lengths) - min(self._lengths)
        self.settled = len(self._lengths) >= _ENOUGH_REPLIES and spread >= _TELLING_SPREAD
        return self.settled
