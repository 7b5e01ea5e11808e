"""Builds the judge of one line of guards, whatever name the server gives the model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalhawk_kernel import Catalogue, Criterion, InputError
from evalhawk_sdk.internal.calling.models import model_name

from ._judge import ModelJudge
from ._resolve import resolve_adapter


def family_judge(
    model: Any,
    *,
    line: str,
    catalogue: Catalogue,
    version: str | int | float | None = None,
    io_adapter: Mapping[str, Any] | None = None,
    template_file: Path | None = None,
    response_template_file: Path | None = None,
    policy_file: Path | None = None,
    categories_file: Path | None = None,
    criteria: Sequence[Criterion] = (),
    **options: Any,
) -> ModelJudge:
    """Return a judge that uses the bundled adapter `line`, or `line-VERSION`.

    Without `version`, the user's adapter or the model's name decides.
    """
    names = [n for each in catalogue.components("io-adapter") for n in (each.name, *each.aliases)]
    versions = [name.removeprefix(f"{line}-") for name in names if name.startswith(f"{line}-")]
    choices = f"Choose from: {', '.join(versions)}." if versions else "Leave 'version' out."
    if version is not None:
        if (chosen := str(version).lower().removeprefix("v")) not in versions:
            raise InputError(f"The judge {line} has no version '{version}'. {choices}")
        options["family"] = f"{line}-{chosen}"
    elif io_adapter is None and not options.get("family"):
        found = resolve_adapter(model_name(model), catalogue)
        if found.source != "user" and not found.name.startswith(line):
            if line not in names:
                raise InputError(
                    f"The name '{model_name(model)}' does not tell which {line} it is, and they "
                    f"are asked differently. Give --judge-option version=VERSION. {choices}"
                )
            options["family"] = line
    return ModelJudge(
        model,
        io_adapter=io_adapter,
        template_file=template_file,
        response_template_file=response_template_file,
        policy_file=policy_file,
        categories_file=categories_file,
        catalogue=catalogue,
        criteria=criteria,
        **options,
    )
