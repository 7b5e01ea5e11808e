from ._command import import_run as import_run

PACK: str
SERVED: dict[str, str]
IN_PROCESS: tuple[str, ...]
