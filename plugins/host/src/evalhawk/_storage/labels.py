"""Human labels. They attach to judged content, so every run that holds the content shares them."""

import json
import secrets
from collections import Counter
from collections.abc import Iterable, Sequence

import attrs

from evalhawk_kernel import Design, Store

from .schema import SheetRecord, now

_DESIGNS_BEST_FIRST: tuple[Design | None, ...] = (
    "random", "by-verdict", "by-class", "other", "picked", None,
)  # fmt: skip


@attrs.frozen(kw_only=True)
class Label:
    """One labeller's answer about one row's content. Their latest answer stands."""

    content: str  # `Row.content`
    value: bool | str | None  # None when they were unsure
    labeller: str
    design: Design | None = None  # how the row was drawn
    note: str = ""
    withdrawn: bool = False  # takes back their earlier answer
    created: str = attrs.Factory(now)


def _sampling_frame(sheet: SheetRecord, design: Design | None, threshold: float) -> str:
    """Name what a row was drawn from: the rows, and for a draw by verdict the verdicts too."""
    population = sheet.dataset.population
    return f"{population} {sheet.key} {threshold}" if design == "by-verdict" else population


def save_labels(
    store: Store, sheet: SheetRecord, threshold: float, labels: Iterable[Label]
) -> None:
    batch = f"{now()} {secrets.token_hex(4)}"
    store.append(
        [
            (
                f"labels/{sheet.criterion.name}",
                f"{batch} {position:010d}",
                json.dumps(
                    {
                        **attrs.asdict(label),
                        "frame": _sampling_frame(sheet, label.design, threshold),
                    }
                ),
            )
            for position, label in enumerate(labels)
        ]
    )


def load_labels(store: Store, sheet: SheetRecord, threshold: float) -> dict[str, list[Label]]:
    """Return the standing labels by content, each with the design that it has for this sheet."""
    latest: dict[tuple[str, str], Label] = {}
    for _, text in store.scan(f"labels/{sheet.criterion.name}"):
        fields = json.loads(text)
        earlier = latest.get(key := (fields["content"], fields["labeller"]))
        if fields.pop("frame") != _sampling_frame(sheet, fields["design"], threshold):
            # The label was drawn from other rows. Only unchanged rows carry over, and they are
            # not a random sample of these, unless an earlier draw from these also chose them.
            fields["design"] = earlier.design if earlier and not earlier.withdrawn else "picked"
        latest[key] = Label(**fields)
    standing: dict[str, list[Label]] = {}
    for label in latest.values():
        if not label.withdrawn:
            standing.setdefault(label.content, []).append(label)
    return standing


def consensus(
    labels: Sequence[Label], from_data: bool | str | None, data_design: Design | None
) -> tuple[bool | str | None, Design | None]:
    """Return the majority answer, None on a tie, and the soundest way the row was drawn.

    The label that came with the data has one vote, like any labeller's.
    """
    values = [from_data, *(label.value for label in labels)]
    ranked = Counter(value for value in values if value is not None).most_common(2)
    designs = [label.design for label in labels] + ([] if from_data is None else [data_design])
    design: Design | None = next(each for each in _DESIGNS_BEST_FIRST if each in designs)
    if not ranked or (len(ranked) == 2 and ranked[0][1] == ranked[1][1]):
        return None, design
    return ranked[0][0], design
