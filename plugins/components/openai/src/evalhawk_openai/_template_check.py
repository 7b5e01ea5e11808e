"""Notices a chat template that leaves the conversation out of the prompt."""

_ENOUGH_REPLIES = 5
_LENGTH_SPREAD = 40  # characters: texts that differ this much hardly ever have equal token counts
_SHORTEST_TEMPLATE = 50  # tokens: smaller constant counts come from mocks and gateways


class TemplateCheck:
    """Such a server counts the same input tokens whatever it is sent."""

    def __init__(self) -> None:
        self.settled = False
        self._tokens = 0
        self._lengths: set[int] = set()

    def drops_conversation(self, characters: int, tokens: int | None) -> bool:
        """Note one reply. Return True once, when the replies so far show the fault."""
        if tokens is None or tokens < _SHORTEST_TEMPLATE or self._tokens not in (0, tokens):
            self.settled = True
            return False
        self._tokens = tokens
        self._lengths.add(characters)
        spread = max(self._lengths) - min(self._lengths)
        self.settled = len(self._lengths) >= _ENOUGH_REPLIES and spread >= _LENGTH_SPREAD
        return self.settled
