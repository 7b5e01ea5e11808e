from ._formats import read_table as read_table
from ._numbers import read_number as read_number
from ._source import FileSource as FileSource
from ._tables import LabelReader as LabelReader
from ._tables import Table as Table
from ._tables import TableSource as TableSource
from ._tables import as_table as as_table
from ._tables import read_image as read_image
