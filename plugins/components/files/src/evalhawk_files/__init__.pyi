from ._cells import read_number as read_number
from ._examples import TableSource as TableSource
from ._formats import read_table as read_table
from ._images import read_image as read_image
from ._labels import LabelReader as LabelReader
from ._records import as_table as as_table
from ._source import FileSource as FileSource
from ._table import Table as Table
