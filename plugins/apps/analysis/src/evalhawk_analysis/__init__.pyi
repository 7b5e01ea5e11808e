from ._comparing import compare as compare
from ._comparison import Comparison as Comparison
from ._comparison import Difference as Difference
from ._comparison import Flip as Flip
from ._comparison import Side as Side
