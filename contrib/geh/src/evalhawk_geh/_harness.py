"""All access to an installed geh, which is imported only when it is needed."""

import importlib
import importlib.util
from typing import Any, Literal

from evalhawk_kernel import InputError, PluginError
from evalhawk_sdk import redact
from evalhawk_sdk.internal.messages.suggest import did_you_mean

PACKAGE = "guard_eval_harness"


def is_installed() -> bool:
    return importlib.util.find_spec(PACKAGE) is not None


def module(name: str, purpose: str = "This") -> Any:
    if not is_installed():
        raise InputError(f"{purpose} needs Guard Eval Harness. Install it with `pip install geh`.")
    return importlib.import_module(f"{PACKAGE}.{name}")


def registered(kind: Literal["model", "dataset"], name: str) -> Any:
    """Return the class that geh would use for an adapter's name."""
    registry = module("registry", f"The {kind} adapter '{name}'")
    classes = getattr(registry, f"{kind}_registry")
    try:
        registry.ensure_builtin_registrations()
        if name not in classes:
            _import_entry_points(classes)
        if name in classes:
            return classes.get(name)
    except Exception as error:
        raise PluginError(
            f"geh could not load the {kind} adapter '{name}' ({cause(error)}). "
            "Reinstall or uninstall the package at fault."
        ) from error
    raise InputError(f"geh has no {kind} adapter '{name}'. {did_you_mean(name, classes.keys())}")


def _import_entry_points(classes: Any) -> None:
    """A plugin's further aliases exist only once its module has run."""
    for name in classes.keys():  # noqa: SIM118  (a registry is not iterable)
        try:
            classes.get(name)
        except Exception:  # another plugin's fault, which shows when that one is chosen
            continue


def pack_datasets(name: str) -> list[dict[str, Any]]:
    """Return a pack's datasets, as a geh config would list them."""
    packs = module("benchmarks", f"The pack '{name}'")
    try:
        return [dataset.as_config() for dataset in packs.get_pack(name).datasets]
    except ValueError as error:
        advice = did_you_mean(name, packs.list_packs())
        raise InputError(f"geh has no pack '{name}'. {advice}") from error


def cause(error: BaseException) -> str:
    return redact(f"{type(error).__name__}: {error}")[:1000]
