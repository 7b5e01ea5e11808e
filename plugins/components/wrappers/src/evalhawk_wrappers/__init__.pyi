from ._cache import Cache as Cache
from ._cascade import Cascade as Cascade
from ._recalibrate import Recalibrate as Recalibrate
from ._vote import Vote as Vote
