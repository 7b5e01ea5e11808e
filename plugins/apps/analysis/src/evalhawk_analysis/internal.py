"""What the commands and the web app share with this library. None of it is promised to users."""

from ._labelling.drawing import ranked_rows
from ._labelling.listing import describe_labels
from ._planning.progress import LabellingProgress, labelling_progress
from ._selection import counterpart
from ._wording import excerpt, some

__all__ = [
    "LabellingProgress",
    "counterpart",
    "describe_labels",
    "excerpt",
    "labelling_progress",
    "ranked_rows",
    "some",
]
