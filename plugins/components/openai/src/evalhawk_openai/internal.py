"""What first-party plugins share with this one. It is no promise to other packages."""

from ._endpoint import account_headers, api_root, service_at

__all__ = ["account_headers", "api_root", "service_at"]
