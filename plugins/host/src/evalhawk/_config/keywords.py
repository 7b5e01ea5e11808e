"""Reads Python keywords as settings."""

from collections.abc import Mapping
from typing import Any

import attrs

from .._wiring.catalogue import PluginCatalogue, full_name
from .._wiring.options import named_parameters
from .settings import Settings


def keyword_settings(keywords: Mapping[str, Any], catalogue: PluginCatalogue) -> dict[str, Any]:
    """`criterion` stands for `criteria`, and the default source's options are data options."""
    settings = dict(keywords)
    if "criterion" in settings:
        settings["criteria"] = settings.pop("criterion")
    others = settings.keys() - attrs.fields_dict(Settings).keys()
    if others and (names := others & _source_options(catalogue)):
        options = {name: settings.pop(name) for name in sorted(names)}
        settings["data_options"] = {**(settings.get("data_options") or {}), **options}
    return settings


def _source_options(catalogue: PluginCatalogue) -> set[str]:
    defaults = [each for each in catalogue.components("source") if each.default]
    factories = [catalogue.factory("source", full_name(each))[0] for each in defaults]
    options = {name for factory in factories for name in named_parameters(factory)}
    return options - {"path", "catalogue"}  # the run supplies these
