"""What the commands and the web app share with this library. None of it is promised to users."""

from ._labelling.drawing import is_answered as is_answered
from ._labelling.drawing import ranked_rows as ranked_rows
from ._labelling.listing import describe_labels as describe_labels
from ._planning.progress import LabellingProgress as LabellingProgress
from ._planning.progress import labelling_progress as labelling_progress
from ._selection import counterpart as counterpart
from ._wording import excerpt as excerpt
from ._wording import some as some
