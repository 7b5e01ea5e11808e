"""What a decision file holds, and how it is read."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import Estimate, InputError

from .._results.result import estimate_fields
from .._wiring.options import OptionReader

FORMAT = 1


@attrs.frozen(kw_only=True)
class Decision:
    """A judge as it was measured, its threshold, and what to expect of it. It holds no secret."""

    format: int = FORMAT
    name: str
    criterion: Mapping[str, Any]
    threshold: float | None  # a score this high is flagged; None if the judge gives no scores
    at_fpr: float | None = None  # the false-positive rate that it was picked for
    expected: Mapping[str, Estimate]  # recall and fpr at that threshold, where the rows show them
    model: str | None = None
    revision: str | None = None  # the checkpoint's commit, or the model that its server named
    judge: Mapping[str, Any]  # its type and options, as in a configuration
    folder: str = "."  # where its relative paths start, from the file's own folder
    prompt: Sequence[Mapping[str, Any]] = ()  # the requests for a row of placeholders
    fingerprint: str = ""
    measured: Mapping[str, Any] = attrs.Factory(dict[str, Any])  # the run, its data and its date

    def to_dict(self) -> dict[str, Any]:
        """Return what the file holds."""
        expected = {name: estimate_fields(each) for name, each in self.expected.items()}
        return attrs.asdict(self, recurse=False) | {"expected": expected}


def read_decision(path: str | os.PathLike[str]) -> Decision:
    remedy = "Name a file that `evalhawk decide` wrote."
    try:
        fields = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). {remedy}") from None
    if not isinstance(fields, dict) or "format" not in fields:
        raise InputError(f"{path} is no decision file. {remedy}")
    if fields["format"] != FORMAT:
        raise InputError(
            f"{path} has format {fields['format']!r}, and this version reads {FORMAT}. "
            "Upgrade evalhawk."
        )
    reader = OptionReader(owner=f"The decision file {path}", folder=Path())
    decision = Decision(**reader.arguments(Decision, fields, {}))
    if decision.threshold is not None and not 0 <= decision.threshold <= 1:
        raise InputError(
            f"The threshold in {path} is {decision.threshold:g}. Give a share from 0 to 1."
        )
    if not (decision.expected and decision.criterion.get("name")):
        raise InputError(f"{path} lacks its criterion or its expected figures. {remedy}")
    return decision
