"""What the detectors share: a finding's position, and the words that lead up to it."""

import re
from typing import TypeAlias

Span: TypeAlias = tuple[int, int]

# Not \b: Markdown's underscores and scripts written without spaces may touch a finding.
START = r"(?<![A-Za-z0-9])"
END = r"(?![A-Za-z0-9])"

_REACH = 40


def follows(cue: re.Pattern[str], text: str, start: int) -> bool:
    """Say whether `cue` occurs shortly before `start`."""
    return cue.search(text, max(0, start - _REACH), start) is not None
