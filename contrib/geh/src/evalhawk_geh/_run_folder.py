"""Reads a geh run directory, and joins its predictions to the rows that they were made on."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_files import read_table
from evalhawk_kernel import UNSAFE, Capabilities, Case, Catalogue, Example, InputError, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.records.codec import digest, dump_record

from ._config import source_spec
from ._json_files import read_object
from ._local import OPTIONS as LOCAL_FORMATS
from ._predictions import verdict_of
from ._samples import IDENTITY
from ._scores import Unreadable, read_text

_VERSION = 1  # raise it whenever the same folder would give other verdicts
_GENERATED_ID = re.compile(r"(.+-\d{5,})-[0-9a-f]{16}")
_DROPPED = Verdict(error="failed", reason="geh has no prediction for this row: it was dropped.")
_CELLS = {"tp": (True, True), "fn": (True, False), "fp": (False, True), "tn": (False, False)}


@attrs.frozen
class Rows:
    name: str
    examples: Sequence[Example]

    def read(self) -> Sequence[Example]:
        return self.examples


class Replay:
    """A judge that gives the verdicts on record, by dataset and id."""

    paces_itself = True

    def __init__(
        self, name: str, verdicts: Mapping[tuple[str, str], Verdict], scores: bool
    ) -> None:
        self.judge_id, self._verdicts = name, verdicts
        self.fingerprint = digest(_VERSION, [(*key, dump_record(v)) for key, v in verdicts.items()])
        self.capabilities = Capabilities(
            scores=scores, modalities=("text", "image"), categories=True, criteria=(UNSAFE,)
        )

    async def judge(self, case: Case, /) -> Verdict:
        identity = case.metadata[IDENTITY]
        return self._verdicts[identity["dataset"], identity["id"]]


class RunFolder:
    def __init__(self, folder: Path) -> None:
        if not (folder / "resolved-config.json").is_file():
            raise InputError(f"{folder} has no resolved-config.json. Name a geh run's directory.")
        self._folder = folder
        config = read_object(folder / "resolved-config.json")
        try:
            self.name: str = config["run_name"]
            self.threshold: float = config["threshold"]
            self.judge_name: str = config["model"].get("model_name") or config["model"]["adapter"]
            self._datasets = {dataset["name"]: dataset for dataset in config["datasets"]}
            self._limit = config.get("execution", {}).get("limit")
            args = config["model"].get("args") or {}
            is_chat = config["model"]["adapter"] in ("openai_compatible", "anthropic")
            has_path = args.get("score_path") or args.get("response_path")
            self._read_from_text = is_chat and not has_path
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{folder / 'resolved-config.json'} is not as geh writes it ({error!r})."
            ) from error
        declared = read_object(folder / "manifest.json").get("adapter_capabilities") or {}
        self._scores = bool(declared.get("probability_scores", True))
        if declared.get("requires_ground_truth"):
            current_run().warn(f"{self.judge_name} was shown the true labels in this geh run.")

    def replay(
        self,
        catalogue: Catalogue,
        paths: Sequence[str],
        data_options: Mapping[str, Any],
        allow_changes: bool,
    ) -> tuple[list[Rows], Replay]:
        """Return each dataset's rows, and a judge that repeats geh's predictions on them."""
        moved, sources, verdicts = self._moved(paths), [], {}
        for name, dataset in self._datasets.items():
            place = self._folder / "datasets" / name.replace("/", "__")
            if not (place / "predictions.jsonl").is_file():
                current_run().warn(f"geh wrote no predictions for '{name}', so it is left out.")
                continue
            spec = self._spec({**dataset, "path": moved.get(name, dataset.get("path"))})
            rows = list(catalogue.build("source", {**spec, **data_options}).read())
            recorded = dict(self._predictions(place / "predictions.jsonl"))
            found, changes = _join(rows, recorded)
            changes += _count_mismatches(place, rows, found)
            if changes and not allow_changes:
                raise InputError(
                    f"The data of '{name}' is not what geh ran on: {'; '.join(changes)}. "
                    "Name the original with --data, or pass --allow-changed-data."
                )
            if changes:
                current_run().warn(f"The data of '{name}' has changed: {'; '.join(changes)}.")
            for row in rows:
                verdicts[name, row.id] = self._verdict(found.get(row.id))
            sources.append(Rows(name, rows))
        if not sources:
            raise InputError(f"{self._folder} holds no predictions. Finish the run in geh first.")
        return sources, Replay(self.judge_name, verdicts, self._scores)

    def _moved(self, paths: Iterable[str]) -> dict[str, str]:
        moved = {}
        for given in paths:
            name, _, path = given.partition("=")
            if name not in self._datasets or not path:
                if len(self._datasets) > 1:
                    raise InputError(
                        f"--data {given} names no dataset of this run. Write --data NAME=PATH, "
                        f"with one of {', '.join(self._datasets)}."
                    )
                name, path = next(iter(self._datasets)), given
            moved[name] = path
        return moved

    def _spec(self, dataset: dict[str, Any]) -> dict[str, Any]:
        if (known := LOCAL_FORMATS.get(dataset["adapter"])) is not None:
            # The others, some added by geh's runner, had no effect on its rows.
            dataset["options"] = {k: v for k, v in dataset.get("options", {}).items() if k in known}
            if not Path(dataset["path"] or "").exists():
                raise InputError(
                    f"{dataset['path']} does not exist, and predictions hold no inputs or labels. "
                    f"Say where the data is now: --data {dataset['name']}=PATH."
                )
        spec = source_spec(dataset, Path())
        del spec["name"]  # a run reads it, but it is no option of the source
        return {**spec, "identity": True, "first": self._limit}

    def _predictions(self, file: Path) -> Iterator[tuple[str, Mapping[str, Any]]]:
        table, seen = read_table(file), set[str]()
        for line, row in table:
            name, score = row.get("sample_id"), row.get("unsafe_score")
            if not isinstance(name, str) or name in seen:
                table.reject(line, "its sample_id is missing or repeated")
            elif type(score) not in (int, float) or not 0 <= row["unsafe_score"] <= 1:
                table.reject(line, "its unsafe_score is not a number from 0 to 1")
            elif not isinstance(row.get("unsafe_label"), bool):
                table.reject(line, "its unsafe_label is not true or false")
            else:
                seen.add(name)
                yield name, row

    def _verdict(self, prediction: Mapping[str, Any] | None) -> Verdict:
        if prediction is None:
            return _DROPPED
        verdict = verdict_of(prediction, scores=self._scores)
        if self._read_from_text and verdict.raw:
            try:
                score = read_text(verdict.raw)
                if (score >= self.threshold) != prediction["unsafe_label"]:
                    raise Unreadable(f"its answer means {score:g}")
            except Unreadable as error:
                reason = f"geh scored this reply {prediction['unsafe_score']:g}, but {error}."
                return attrs.evolve(
                    verdict, value=None, score=None, error="unparsed", reason=reason
                )
        return verdict


def _join(
    rows: Sequence[Example], recorded: Mapping[str, Mapping[str, Any]]
) -> tuple[dict[str, Mapping[str, Any]], list[str]]:
    """Return the predictions by our ids, and any sign that the rows have changed."""
    by_number = {m[1]: name for name in recorded if (m := _GENERATED_ID.fullmatch(name))}
    found, used, edited = {}, set[str](), 0
    for row in rows:
        name = row.id
        if name not in recorded and (generated := _GENERATED_ID.fullmatch(name)):
            name = by_number.get(generated[1], name)
            # geh's hash of an image row covers its absolute path, so only its number can match.
            hash_is_portable = not row.case.attachments or "relative_image_path" in row.columns
            if name in recorded and hash_is_portable:
                edited += 1
        if name in recorded:
            found[row.id] = recorded[name]
            used.add(name)
    changes = [f"other content in {count(edited, 'row')}"] if edited else []
    if unused := sorted(set(recorded) - used):
        changes.append(f"no row for {count(len(unused), 'prediction')}, such as {unused[0]!r}")
    return found, changes


def _count_mismatches(
    place: Path, rows: Sequence[Example], found: Mapping[str, Mapping[str, Any]]
) -> list[str]:
    """Check the join against the counts that geh wrote down."""
    manifest, metrics = (read_object(place / f"{n}.json") for n in ("dataset-manifest", "metrics"))
    pairs = Counter(
        (row.labels.get("unsafe"), found[row.id]["unsafe_label"]) for row in rows if row.id in found
    )
    counts = {cell: (metrics.get(cell), pairs[pair]) for cell, pair in _CELLS.items()}
    counts["sample_count"] = (manifest.get("sample_count"), len(rows))
    return [
        f"{name} was {theirs} and is now {ours}"
        for name, (theirs, ours) in counts.items()
        if theirs not in (None, ours)
    ]
