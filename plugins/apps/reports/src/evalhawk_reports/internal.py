"""What the first-party apps share with the reports. It is no promise to other packages."""

from ._filtering import RowFilter
from ._flips import flipped_rows
from ._pages.case_view import case_html
from ._pages.comparison import comparison_page
from ._pages.images import read_stored_image
from ._pages.rendering import view_script
from ._pages.row_view import drawn_row
from ._pages.run import report_page
from ._pages.served import Served, without_flags
from ._rows import JudgedRow, judged_rows
from ._thresholds import typed_share, typed_thresholds

__all__ = [
    "JudgedRow",
    "RowFilter",
    "Served",
    "case_html",
    "comparison_page",
    "drawn_row",
    "flipped_rows",
    "judged_rows",
    "read_stored_image",
    "report_page",
    "typed_share",
    "typed_thresholds",
    "view_script",
    "without_flags",
]
