"""What the first-party apps share with the reports. It is no promise to other packages."""

from ._choosing import FAILURE, RowChoice, tests_of_judges
from ._commands import options
from ._commands.printing import say
from ._filtering import RowFilter
from ._flips import flipped_rows
from ._pages.case_view import case_html
from ._pages.comparison import comparison_page
from ._pages.images import read_stored_image
from ._pages.rendering import view_script
from ._pages.row_view import drawn_row
from ._pages.run import report_page
from ._pages.served import Served, without_flags
from ._rows import Judged, JudgedRow, judged_rows
from ._themes import Theme, Themes, TypicalRow, save_themes
from ._thresholds import typed_share, typed_thresholds

__all__ = [
    "FAILURE",
    "Judged",
    "JudgedRow",
    "RowChoice",
    "RowFilter",
    "Served",
    "Theme",
    "Themes",
    "TypicalRow",
    "case_html",
    "comparison_page",
    "drawn_row",
    "flipped_rows",
    "judged_rows",
    "options",
    "read_stored_image",
    "report_page",
    "save_themes",
    "say",
    "tests_of_judges",
    "typed_share",
    "typed_thresholds",
    "view_script",
    "without_flags",
]
