"""Makes the changed copies of a dataset, which have its rows in its order."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import attrs

from evalhawk_kernel import UNSAFE, Answer, Example, InputError, PluginError, Store
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.secrets import secrets_in
from evalhawk_sdk.internal.records.codec import load_record

from .._storage.schema import NO_OUTPUT, DatasetRecord, Perturbed, keyed_rows, work_key
from .perturbations import Perturber, RunRewriter
from .snapshots import Dataset, Snapshot

# Some rows, each with its changed copies. A row that has no text to change has none.
_Chunk = Sequence[tuple[Example, Sequence[Example]]]


def perturbed_datasets(
    dataset: Dataset, perturber: Perturber, shuffle: int | None
) -> Iterator[Dataset]:
    def copies(row: Example) -> list[Example]:
        if NO_OUTPUT in row.columns:
            return []
        cases = perturber.variants(row.case, f"row {row.id} of {dataset.record.name}")
        return [attrs.evolve(row, case=case) for case in cases]

    def chunks() -> Iterator[_Chunk]:
        for entries in dataset.snapshot.entries():
            # The store masks a key only as it is spelt, so a row that holds one is not encoded.
            texts = [text for _, text in entries]
            kept = set(filter(secrets_in, texts)) if secrets_in("".join(texts)) else ()
            rows = [(load_record(Example, text), text in kept) for text in texts]
            yield [(row, [] if is_kept else copies(row)) for row, is_kept in rows]

    # Only a row with a text shows how many copies the perturbation makes.
    rows = (load_record(Example, text) for each in dataset.snapshot.entries() for _, text in each)
    if not (count := len(next(filter(None, map(copies, rows)), ()))):
        advice = "Choose another with --perturb-option field=NAME."
        if perturber.streams:
            advice = f"For a target's outputs, run it first, then use --from-run. {advice}"
        raise InputError(
            f"The perturbation '{perturber.name}' changes {' and '.join(perturber.fields)}, which "
            f"no row of {dataset.record.name} has. {advice}"
        )
    for record, snapshot in _copies(dataset.record, perturber, chunks(), count, shuffle):
        yield attrs.evolve(dataset, record=record, snapshot=snapshot)


def rewritten_datasets(
    dataset: DatasetRecord,
    rewriter: RunRewriter,
    store: Store,
    run_id: str,
    keep: Callable[[DatasetRecord], None],
) -> Iterator[DatasetRecord]:
    """Save the copies that a model's stored answers make."""
    perturber, collection = rewriter.adapted.perturber, rewriter.collections(run_id)[UNSAFE]
    count, costs = perturber.spec.variants, list[float | None]()

    def copies(row: Example, answer: Answer) -> list[Example]:
        costs.append(answer.cost if answer.input_tokens else answer.cost or 0.0)
        if answer.error:
            reason = f"The perturbation '{perturber.name}' gave no text: {answer.reason}"
            return [attrs.evolve(row, columns={NO_OUTPUT: reason, **row.columns})] * count
        size = len(answer.contexts) // count
        texts = [answer.contexts[at * size : (at + 1) * size] for at in range(count)]
        return [attrs.evolve(row, case=perturber.replaced(row.case, each)) for each in texts]

    def chunks() -> Iterator[_Chunk]:
        for keys, texts in keyed_rows(store, dataset):
            answers, rows = store.get(collection, keys), [load_record(Example, t) for t in texts]
            yield [
                (row, copies(row, load_record(Answer, answers[key])))
                for key, row in zip(keys, rows, strict=True)
            ]

    for record, snapshot in _copies(dataset, perturber, chunks(), count, None):
        keep(record)
        snapshot.save(store, record)
        cost = None if None in costs else sum(filter(None, costs)) / count
        how = record.perturbed and attrs.evolve(record.perturbed, cost=cost)
        yield attrs.evolve(record, perturbed=how)


def _copies(
    original: DatasetRecord,
    perturber: Perturber,
    chunks: Iterable[_Chunk],
    count: int,
    shuffle: int | None,
) -> Iterator[tuple[DatasetRecord, Snapshot]]:
    name, target = perturber.name, f"/{original.target}" if original.target else ""
    numbers = [f".{at + 1}" for at in range(count)] if count > 1 else [""]
    snapshots = [Snapshot(f"{original.source}+{name}{n}{target}", shuffle) for n in numbers]
    changed = [0] * count
    for chunk in chunks:
        if odd := next((row for row, copies in chunk if len(copies) not in (0, count)), None):
            raise PluginError(
                f"The perturbation '{name}' gave {count} texts for one row, and another number for "
                f"row {odd.id}. Return as many for every row."
            )
        for at, snapshot in enumerate(snapshots):
            pairs = [(row, copies[at] if copies else row) for row, copies in chunk]
            changed[at] += sum(row.case != copy.case for row, copy in pairs)
            snapshot.extend((work_key(copy), copy) for _, copy in pairs)
    if not any(changed):
        current_run().warn(f"The perturbation '{name}' changed no row of {original.name}.")
    for snapshot, rows in zip(snapshots, changed, strict=True):
        perturbed = Perturbed(
            name=name,
            original=original.source,
            changed=rows / original.size,
            is_control=perturber.spec.is_control,
            stream=next(iter(perturber.fields)) if perturber.streams else "",
        )
        record = snapshot.record(has_ids=original.has_ids, left_out=0)
        yield attrs.evolve(record, target=original.target, perturbed=perturbed), snapshot
