"""What the first-party apps share with the reports. It is no promise to other packages."""

from ._pages.case_view import case_html
from ._pages.images import read_stored_image
from ._pages.rendering import view_script

__all__ = ["case_html", "read_stored_image", "view_script"]
