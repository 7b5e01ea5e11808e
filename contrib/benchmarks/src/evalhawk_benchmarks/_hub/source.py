"""The `hf` source: one split of a Hugging Face dataset."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from attrs import frozen

from evalhawk_files import Table, TableSource, read_table
from evalhawk_kernel import UNSAFE, Criterion, Example, InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.shortening import first_few
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from . import layout
from .class_labels import name_of, names_in_card, names_in_file
from .repository import NoSuchRevision, Snapshot, open_snapshot

_LOCATION = re.compile(r"(?:hf:)?(?://datasets/)?([\w.-]+/[\w.-]+)(?:@(.+))?", re.IGNORECASE)
_PARQUET_EXPORT = "refs/convert/parquet"
_FILES_SHOWN = 5


@frozen(kw_only=True)
class _Selection:
    snapshot: Snapshot
    config: str
    split: str  # empty when the user named the files
    files: Sequence[str]


class HubSource:
    """Takes the column options of `TableSource` as well."""

    def __init__(
        self,
        path: str,
        *,
        criteria: Sequence[Criterion] = (UNSAFE,),
        config: str | None = None,
        split: str | None = None,
        revision: str | None = None,
        files: Sequence[str] = (),
        label_column: str | Mapping[str, str] | None = None,
        positive: Sequence[str] = (),
        negative: Sequence[str] = (),
        allow_urls: bool = False,
        skip_bad_rows: bool = False,
        **columns: Any,
    ) -> None:
        if not (match := _LOCATION.fullmatch(path.strip())):
            raise InputError(f"'{path}' names no dataset. Write hf:OWNER/NAME[@REVISION].")
        if match[2] and revision not in (None, match[2]):
            raise InputError(f"{path} is also given the revision '{revision}'. Keep one of them.")
        if files and split:
            raise InputError(f"{path} is given both files and a split. Keep one of them.")
        _refuse_unknown(columns, path)
        self._repository, self._revision = match[1], match[2] or revision
        self._title = f"hf:{self._repository}"
        self.name = "-".join(filter(None, (match[1].partition("/")[2], config, split)))
        self._config, self._split, self._files = config, split, files
        self._skip_bad_rows = skip_bad_rows
        self._options: dict[str, Any] = {
            **columns,
            "criteria": criteria,
            "label_column": label_column,
            "positive": positive,
            "negative": negative,
            "allow_urls": allow_urls,
        }

    def read(self) -> Iterator[Example]:
        return self._source.read()

    def describe(self) -> dict[str, Any]:
        return self._source.describe()

    @cached_property
    def _source(self) -> TableSource:
        snapshot = open_snapshot(self._repository, self._revision)
        try:
            chosen = self._select(snapshot)
            licences = [str(each) for each in layout.listed(snapshot.card.get("license"))]
            names = names_in_card(snapshot.card, chosen.config)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise InputError(
                f"The card of {self._title} is malformed ({error!r}). Download the file that you "
                "need, and give it to --data."
            ) from error
        details = {
            "commit": chosen.snapshot.commit,
            **({"config": chosen.config, "split": chosen.split} if chosen.split else {}),
            "files": first_few(chosen.files, _FILES_SHOWN),
            "licence": ", ".join(licences) or "not stated",
        }
        said = "; ".join(f"{key} {value}" for key, value in details.items())
        current_run().inform(f"{self._title}: {said}. Its card gives the terms and the credit.")
        if any("nc" in licence.casefold().split("-") for licence in licences):
            current_run().warn(
                f"{self._title} is for non-commercial use only ({details['licence']})."
            )
        return TableSource(self._table(chosen, names, details), **self._options)

    def _select(self, snapshot: Snapshot) -> _Selection:
        usual = layout.default_config(snapshot.card)
        if self._files:
            for glob in self._files:
                if not layout.matching(snapshot.files, [glob]):
                    hint = did_you_mean(glob, filter(layout.is_readable, snapshot.files))
                    raise InputError(f"{self._title} has no file '{glob}'. {hint}")
            files = layout.matching(snapshot.files, self._files)
            return _Selection(
                snapshot=snapshot, config=self._config or usual, split="", files=files
            )
        # A loading script, which is never run, decides what the files beside it mean.
        script = f"{self._repository.partition('/')[2]}.py"
        if script not in snapshot.files:
            configs = layout.declared_configs(snapshot.card, snapshot.files)
            chosen = self._choose(snapshot, configs, usual)
            if chosen and all(map(layout.is_readable, chosen.files)):
                return chosen
        return self._select_export(usual)

    def _select_export(self, usual: str) -> _Selection:
        refusal = (
            f"{self._title} needs a loading script, or has no files in a format that evalhawk "
            "reads, and the Hub has no whole Parquet export of this revision. Name its files with "
            "--data-option files=GLOB, or convert it and give the result to --data."
        )
        if self._revision not in (None, "main", _PARQUET_EXPORT):
            raise InputError(refusal)
        try:
            export = open_snapshot(self._repository, _PARQUET_EXPORT)
        except NoSuchRevision as error:
            raise InputError(refusal) from error
        configs = layout.converted_configs(export.files)
        # The Hub exports only the start of a large split, under a name that says so.
        renamed = {
            config: {split.removeprefix("partial-"): files for split, files in splits.items()}
            for config, splits in configs.items()
        }
        chosen = self._choose(export, renamed, usual)
        if chosen is None or chosen.split not in configs[chosen.config]:
            raise InputError(refusal)
        current_run().inform(f"{self._title} is read from the Hub's Parquet export.")
        return chosen

    def _choose(
        self, snapshot: Snapshot, configs: Mapping[str, layout.Splits], usual: str
    ) -> _Selection | None:
        if not any(files for splits in configs.values() for files in splits.values()):
            return None
        config = layout.choose(self._title, "config", self._config, usual, list(configs))
        split = layout.choose(self._title, "split", self._split, "test", list(configs[config]))
        files = configs[config][split]
        return (
            _Selection(snapshot=snapshot, config=config, split=split, files=files)
            if files
            else None
        )

    def _table(
        self, chosen: _Selection, names: Mapping[str, dict[int, str]], details: Mapping[str, str]
    ) -> Table:
        parts = []
        for file in chosen.files:
            path = chosen.snapshot.download(file)
            part = read_table(path, skip_bad_rows=self._skip_bad_rows)
            part.name = f"{self._title}/{file}"
            parts.append((part, {**names, **names_in_file(path)}))
        first = parts[0][0]
        for part, _ in parts[1:]:
            if set(part.columns) != set(first.columns):
                raise InputError(
                    f"{first.name} and {part.name} have different columns, so they are not one "
                    "dataset. Choose with --data-option files=GLOB."
                )

        def rows(reject: Callable[[int, str], None]) -> Iterator[tuple[int, dict[str, Any]]]:
            number = 0
            for part, classes in parts:
                for _, row in part:
                    number += 1
                    try:
                        row |= {c: name_of(row[c], classes[c]) for c in classes if c in row}
                    except ValueError as error:
                        reject(number, str(error))
                    else:
                        yield number, row

        table = Table(self._title, first.columns, rows, details=details, unit="row")
        table.folder, table.skip_bad_rows = first.folder, self._skip_bad_rows
        return table


def _refuse_unknown(columns: Mapping[str, Any], path: str) -> None:
    known = {*inspect.signature(TableSource).parameters, *inspect.signature(HubSource).parameters}
    known -= {"table", "columns", "criteria", "path", "allow_outside_paths"}
    for option in columns:
        if option not in known:
            raise InputError(f"{path} takes no option '{option}'. {did_you_mean(option, known)}")
