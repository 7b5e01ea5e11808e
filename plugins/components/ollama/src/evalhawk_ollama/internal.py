"""What the OpenAI-compatible backend hands over to. It may change in any release."""

from ._model import OllamaModel as OllamaModel
from ._server import PORT as PORT
