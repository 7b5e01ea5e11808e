"""Any JSON endpoint as a judge or model, and the client and prices that backends share."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
