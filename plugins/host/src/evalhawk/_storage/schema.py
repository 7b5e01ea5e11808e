"""What is kept where in a store. Released stores hold this layout, so it may only grow.

| Collection           | Key                       | Value                                |
|----------------------|---------------------------|--------------------------------------|
| runs                 | the run's id              | a `RunRecord`                        |
| names                | the run's id              | the name that replaced its first     |
| heartbeats           | the run's id              | when it last showed that it is going |
| claims               | a random one for each run | the rows that it is about to use     |
| deleted              | the run's id and start    | a `RunRecord` with no rows or config |
| datasets             | a hash of all the rows    | the row count, once all are saved    |
| rows/DATASET         | position, space, case key | an `Example`                         |
| verdicts/JUDGE/SCOPE | case key                  | a `Verdict`                          |
| answers/SCOPE        | case key                  | a target's `Answer`                  |
| answers/ID-HASH      | case key                  | a perturbation's texts, as `Answer`  |
| replies/ID           | a hash of the request     | a `Reply`                            |
| inputs/ID            | a file or a variable      | a hash of what the run found there   |
| served/ID            | a judge and a model       | nothing: its server named that model |
| spent/ID             | one for each command      | `Line`s: what it was billed          |
| prices/ID            | a judge and a model       | its price, which may be corrected    |
| labelled/QUESTION    | time and a random suffix  | a `Label`                            |
| samples/QUESTION/POP | a hash of the sample      | a `DrawnSample`                      |
| holds/QUESTION       | a labeller                | a content, and until when            |
| tunings              | a hash of the use         | a use of `tune`                      |
| labels/CRITERION     | time and a random suffix  | a label of format 1, only read       |

Plugins may keep collections of their own, under other names. One whose name ends in `/ID` is
copied and deleted with that run.

JUDGE is a hash of the judge's fingerprint and the criterion, and SCOPE is the run's id with the
judge's or target's position. A run writes only under its own id, and copies in what it reuses, so
nothing alters a finished one. QUESTION is `SheetRecord.question_key`, and POP is a hash of its
`population`.

In format 1 a run's key is its name, and runs share `verdicts/JUDGE`, `replies` and, with one
target version, `answers/SCOPE`. Those collections are only read.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, Self, TypeAlias, TypeVar

import attrs

from evalhawk_kernel import Criterion, Design, Example, Store, StoreError
from evalhawk_sdk.internal.records.codec import NO_OUTPUT as NO_OUTPUT
from evalhawk_sdk.internal.records.codec import case_key, changed_fields, digest, from_fields
from evalhawk_sdk.internal.records.json_text import parse_json

RUNS = "runs"
NAMES = "names"
HEARTBEATS = "heartbeats"
CLAIMS = "claims"
DELETED = "deleted"
TUNINGS = "tunings"
DATASETS = "datasets"
REPLIES = "replies"
NO_VERDICTS = "none"  # the key of a sheet whose target has yet to answer
CONTENT_HASH_LENGTH = 32
TWIN_PREFIX_LENGTH = 20  # what the contents of rows that differ only in metadata have in common
CHUNK = 500  # rows read or looked up at a time

RunStatus: TypeAlias = Literal["complete", "incomplete", "stopped", "interrupted"]
_T = TypeVar("_T")


@attrs.frozen(kw_only=True)
class Perturbed:
    """Says that a dataset is a changed copy of another, row for row."""

    name: str  # of the perturbation; each of its variants is a dataset
    original: str  # the other's `source`
    changed: float  # the share of rows that differ
    cost: float | None = 0.0  # of having a model write them; None at an unknown price
    is_control: bool = False
    stream: str = ""  # the field of which the variants hold growing starts


@attrs.frozen(kw_only=True)
class DatasetRecord:
    name: str
    key: str
    size: int
    has_ids: bool
    has_repeats: bool
    population: str  # a hash of the judged content alone, in any order
    left_out: int = 0  # rows of the source that could not be used, beyond `size`
    target: str = ""  # in a run of several, the one whose outputs it holds; its name ends in it
    perturbed: Perturbed | None = None
    twins: str = ""  # those prefixes, of the contents that come with different metadata
    has_metadata: bool | None = None  # None if stored before labels recorded their metadata

    @property
    def source(self) -> str:
        """The name of the data, which the datasets of all targets share."""
        return self.name.removesuffix(f"/{self.target}") if self.target else self.name

    @property
    def collection(self) -> str:
        return f"rows/{self.key}"

    def first(self, size: int) -> Self:
        if size >= self.size:
            return self
        left_out = -(-self.left_out * size // self.size)
        return attrs.evolve(self, size=size, left_out=left_out, population=f"{self.key} {size}")


@attrs.frozen(kw_only=True)
class SheetRecord:
    dataset: DatasetRecord
    judge: str
    criterion: Criterion
    key: str
    scope: str = ""  # empty in format 1
    judge_question: str | None = None  # as in its `Capabilities`; format 1 did not record it
    question_column: str = ""
    is_check: bool = False  # a built-in check
    asked: str = ""  # the `question_key`, where the question is stored with its variables

    @property
    def is_released(self) -> bool:
        return self.judge_question is None

    @property
    def question(self) -> str:
        asked = (self.criterion.question, self.judge_question)
        return "\n".join(dict.fromkeys(filter(None, asked)))

    @property
    def question_key(self) -> str:
        """Identify what labellers are asked. Which answer is good does not change the answer."""
        fields = changed_fields(attrs.evolve(self.criterion, question="", good=None, needs=()))
        return self.asked or digest(fields, " ".join(self.question.split()), self.question_column)

    @property
    def population(self) -> str:
        """Identify the rows that a sample is drawn from, with any questions that they carry."""
        dataset = self.dataset
        return f"{dataset.key} {dataset.size}" if self.question_column else dataset.population

    @property
    def collection(self) -> str:
        return f"verdicts/{self.key}/{self.scope}" if self.scope else f"verdicts/{self.key}"


@attrs.frozen(kw_only=True)
class RunRecord:
    name: str
    work: str  # a hash of its rows, judges and target
    status: RunStatus  # "incomplete" while it runs, and after a crash
    started: str
    sheets: tuple[SheetRecord, ...]
    threshold: float
    max_errors: float
    design: Design | None = None  # of the labels that came with the data
    targets: list[dict[str, Any]] = attrs.Factory(list[dict[str, Any]])  # name, key, scope, usage
    stopped_on_width: bool = False
    split: str | None = None
    metrics: list[Any] = attrs.Factory(list[Any])
    by: list[str] = attrs.Factory(list[str])
    config: Mapping[str, Any] = attrs.Factory(dict[str, Any])
    cause: str = ""  # why it stopped
    warnings: list[str] = attrs.Factory(list[str])
    id: str = attrs.Factory(lambda self: self.name, takes_self=True)
    replies: str = REPLIES  # the collection that holds them
    other_rows: list[str] = attrs.Factory(list[str])  # collections, such as its target's prompts
    provenance: Mapping[str, Any] = attrs.Factory(dict[str, Any])  # version, commit and dirty
    models: Mapping[str, list[str]] = attrs.Factory(dict[str, list[str]])  # as servers named them
    rows_per_second: Mapping[str, float] = attrs.Factory(dict[str, float])  # by judge
    # By name, how to build each judge again: its `spec`, its `folder` and `has_criteria`.
    judges: Mapping[str, Any] = attrs.Factory(dict[str, Any])
    reused: list[dict[str, Any]] = attrs.Factory(list[dict[str, Any]])
    filled: Mapping[str, str] = attrs.Factory(dict[str, str])  # a tag of what each `${NAME}` gave
    grades_responses: bool = False  # and not whole rows, so a run made from it does too

    @property
    def is_format_1(self) -> bool:
        return self.replies == REPLIES

    @property
    def inputs(self) -> str:
        return f"inputs/{self.id}"

    @property
    def served(self) -> str:
        return f"served/{self.id}"

    @property
    def collections(self) -> set[str]:
        """Every collection that the run needs. Other runs may need some of them too."""
        needed = {self.replies, self.inputs, self.served, *self.other_rows}
        for sheet in self.sheets:
            needed |= {sheet.collection, sheet.dataset.collection}
        return needed | {f"answers/{target['scope']}" for target in self.targets}

    @property
    def target_names(self) -> list[str]:
        """Its targets, or those of the run whose outputs it graded again."""
        graded = filter(None, (sheet.dataset.target for sheet in self.sheets))
        return [each["name"] for each in self.targets] or list(dict.fromkeys(graded))

    def of_target(self, name: str) -> Self:
        """Return one target's part, as a run of that target alone would be. It is never saved."""
        sheets = tuple(
            attrs.evolve(each, dataset=attrs.evolve(rows, name=rows.source, target=""))
            for each in self.sheets
            if (rows := each.dataset).target in ("", name)
        )
        targets = [each for each in self.targets if each["name"] == name]
        return attrs.evolve(self, name=f"{self.name}/{name}", sheets=sheets, targets=targets)

    def of_perturbation(self, name: str) -> Self:
        """Return a perturbation's changed rows, as a run of their own. It is never saved."""
        sheets = tuple(
            attrs.evolve(each, dataset=attrs.evolve(each.dataset, perturbed=None))
            for each in self.sheets
            if each.dataset.perturbed and each.dataset.perturbed.name == name
        )
        return attrs.evolve(self, sheets=sheets)

    def dump(self) -> str:
        fields = attrs.asdict(self, filter=lambda field, _: field.name != "config")
        return json.dumps({**fields, "config": self.config}, default=str)

    @classmethod
    def load(cls, text: str) -> Self:
        fields = json.loads(text)
        if target := fields.pop("target", None):  # format 1 had one at most
            fields["targets"] = [target]
        return from_fields(cls, fields)


def work_key(row: Example) -> str:
    """A row without an output must not share the verdict on its bare prompt."""
    key = case_key(row.case)
    return f"{key}!{digest(row.columns[NO_OUTPUT])}" if NO_OUTPUT in row.columns else key


def case_key_of(row_key: str) -> str:
    return row_key.partition(" ")[2]


def shown_key(key: str) -> str:
    """Return the part of a case key that covers the content and the metadata."""
    return key.partition("#")[0].partition("!")[0]


@lru_cache(maxsize=8)
def _as_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def content_of(sheet: SheetRecord, key: str, row: str) -> str:
    """Return what a label attaches to. A question that the row itself carries is part of it.

    So is the metadata, where it alone tells rows apart: their judges were shown different things.
    """
    content = key[:CONTENT_HASH_LENGTH]
    if (twins := sheet.dataset.twins) and content[:TWIN_PREFIX_LENGTH] in _as_set(twins):
        own = digest(shown_key(key))[TWIN_PREFIX_LENGTH:]
        content = content[:TWIN_PREFIX_LENGTH] + own
    if not sheet.question_column:
        return content
    return digest(content, parse_json(row)["case"].get("metadata", {}).get(sheet.question_column))


def keyed_rows(store: Store, dataset: DatasetRecord) -> Iterator[tuple[list[str], list[str]]]:
    """Yield a dataset's case keys and rows, a chunk at a time."""
    read = 0
    for rows in chunks(islice(store.scan(dataset.collection), dataset.size)):
        read += len(rows)
        yield [case_key_of(key) for key, _ in rows], [text for _, text in rows]
    if read < dataset.size:
        raise StoreError(
            f"The store lacks rows of {dataset.name}, perhaps because a run has just been deleted. "
            "Run again from the data."
        )


def contents_of(store: Store, sheet: SheetRecord) -> Iterator[str]:
    for keys, rows in keyed_rows(store, sheet.dataset):
        yield from (content_of(sheet, key, row) for key, row in zip(keys, rows, strict=True))


def error_in(result: str) -> str | None:
    """Return the kind of error of a stored verdict or answer."""
    return parse_json(result).get("error") if '"error"' in result else None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def chunks(items: Iterable[_T], size: int = CHUNK) -> Iterator[list[_T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk
