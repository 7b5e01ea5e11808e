from ._model import OpenAIModel as OpenAIModel
