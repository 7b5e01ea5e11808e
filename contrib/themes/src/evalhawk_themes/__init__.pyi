from ._app.themes import Theme as Theme
from ._app.themes import Themes as Themes
from ._app.themes import themes as themes
from ._plugin import Embedder as Embedder
