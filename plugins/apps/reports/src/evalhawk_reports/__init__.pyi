from ._exporting.writing import Export as Export
from ._exporting.writing import export as export
from ._pages.comparison import comparison_html as comparison_html
from ._pages.rendering import stylesheet as stylesheet
from ._pages.run import report_html as report_html
from ._pages.trend import trend_html as trend_html
from ._saving import save_page as save_page
