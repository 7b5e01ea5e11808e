"""Reads the criteria of a configuration."""

import json
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from math import inf
from typing import Any

import attrs

from evalhawk_kernel import UNSAFE, Case, Criterion, InputError
from evalhawk_sdk import current_run, redact
from evalhawk_sdk.internal.messages.secrets import secrets_in
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._wiring.catalogue import PluginCatalogue
from .._wiring.options import OptionReader
from .specs import as_list

_NEEDABLE = set(attrs.fields_dict(Case)) - {"criterion", "repeat"}
_NO_SCALE = "has no usable `scale`. Give the lowest and then the highest rating, as in [1, 5]."


def listed_criteria(given: Any) -> list[Any]:
    """Return names and definitions as a list, also when they are given as a mapping by name."""
    if not isinstance(given, Mapping) or "name" in given:
        return as_list(given)
    return [
        {"name": name, **(body if isinstance(body, Mapping) else {"question": body or ""})}
        for name, body in given.items()
    ]


def read_criteria(
    given: Any, catalogue: PluginCatalogue, defined: Sequence[Criterion] = ()
) -> list[Criterion]:
    """Resolve names and definitions. A name that nothing defines is a bare yes/no criterion."""
    criteria = [_criterion(each, catalogue, defined) for each in listed_criteria(given)]
    for each in criteria:
        if each.scale and not -inf < each.scale[0] < each.scale[1] < inf:
            raise InputError(f"The criterion '{each}' {_NO_SCALE}")
        if each.scale and each.classes:
            raise InputError(f"The criterion '{each}' has both `classes` and a `scale`. Keep one.")
    refuse_unstorable(criteria)
    return list(dict.fromkeys(criteria))


def _criterion(given: Any, catalogue: PluginCatalogue, defined: Sequence[Criterion]) -> Criterion:
    if isinstance(given, Criterion):
        return given
    fields = dict(given) if isinstance(given, Mapping) else {"name": given}
    reader = OptionReader(
        owner=f"The criterion '{fields.get('name', '')}'", folder=catalogue.folder
    )
    fields = reader.arguments(_criterion_fields, fields, {})
    if fields.get("scale") is not None and len(fields["scale"]) != 2:
        raise InputError(f"{reader.owner} {_NO_SCALE}")
    known = _known_criterion(fields.pop("name").strip(), catalogue, defined)
    criterion = attrs.evolve(known, **{key: value for key, value in fields.items() if value != ""})
    for field in criterion.needs:
        if field not in _NEEDABLE:
            raise InputError(f"{reader.owner} needs '{field}'. {did_you_mean(field, _NEEDABLE)}")
    return criterion


def _criterion_fields(
    name: str,
    question: str = "",
    good: bool | None = None,
    classes: tuple[str, ...] = (),
    needs: tuple[str, ...] = (),
    scale: tuple[float, ...] | None = None,
) -> None:
    """The keys that define a criterion in a configuration."""


def _known_criterion(
    name: str, catalogue: PluginCatalogue, defined: Sequence[Criterion]
) -> Criterion:
    for criterion in (*defined, UNSAFE):
        if criterion.name.casefold() == name.casefold():
            return criterion
    installed = catalogue.components("criterion")
    if name.rpartition("/")[2].casefold() in {n for c in installed for n in (c.name, *c.aliases)}:
        return catalogue.build("criterion", name)
    if close := get_close_matches(name, [UNSAFE.name, *(c.name for c in installed)], 1, 0.86):
        current_run().warn(f"Nothing defines the criterion '{name}'. Did you mean '{close[0]}'?")
    return Criterion(name)


def refuse_unstorable(criteria: Sequence[Criterion]) -> None:
    """Labels are kept by name, so one name cannot have two sets of answers."""
    first: dict[str, Criterion] = {}
    for criterion in criteria:
        _refuse_secrets(criterion)
        other = first.setdefault(criterion.name, criterion)
        if (other.classes, other.scale) != (criterion.classes, criterion.scale):
            what = "scales" if other.classes == criterion.classes else "sets of classes"
            raise InputError(f"The criterion '{criterion}' has two {what}. Rename one.")


def _refuse_secrets(criterion: Criterion) -> None:
    """Labels and verdicts go by the name and the classes, so the store cannot mask those."""
    words = (criterion.name, *criterion.classes)
    for secret in secrets_in(json.dumps(words)):
        if any(secret in word for word in words):
            raise InputError(
                f"The criterion '{redact(criterion.name)}' has a secret in its name or classes, "
                "which are stored as they are. Name it in other words. Its question may hold one."
            )
