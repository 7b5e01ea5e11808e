"""What the commands and the web app share with this library. None of it is promised to users."""

from ._estimating.categories import CategoryMapping as CategoryMapping
from ._estimating.categories import has_category_column as has_category_column
from ._estimating.categories import score_categories as score_categories
from ._estimating.figures import estimating_rows as estimating_rows
from ._labelling.drawing import is_answered as is_answered
from ._labelling.drawing import ranked_rows as ranked_rows
from ._labelling.listing import count_labels as count_labels
from ._labelling.listing import describe_labels as describe_labels
from ._labelling.listing import labelled_row as labelled_row
from ._planning.plan import Measured as Measured
from ._planning.plan import measure as measure
from ._planning.plan import more_labels as more_labels
from ._selection import RunLike as RunLike
from ._selection import RunOptions as RunOptions
from ._selection import Selection as Selection
from ._selection import counterpart as counterpart
