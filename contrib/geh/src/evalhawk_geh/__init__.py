"""Guard Eval Harness configs, datasets, runs and plugins in evalhawk."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# These are here because the entry module needs them at every start, and imports no other module.
PACK = "geh-pack:"
SERVED = {
    "openai_compatible": "OpenAICompatible",
    "http": "Http",
    "anthropic": "Anthropic",
    "openai_moderation": "Moderation",
}
IN_PROCESS = ("hf", "vllm")
