"""Describes the wrappers without importing them."""

from evalhawk_kernel import Component, hookimpl

_SUMMARIES = {
    "Cache": "Keeps a judge's verdicts on disk, for every run and process",
    "Cascade": "Asks a cheap judge first, and a strong one when that is unsure",
    "Vote": "Asks several judges and takes the majority, any or all",
    "Recalibrate": "Maps a judge's scores to probabilities that fit labelled rows",
}


@hookimpl
def evalhawk_components() -> list[Component]:
    judges = [
        Component(kind="judge", name=cls.lower(), summary=text, factory=f"evalhawk_wrappers:{cls}")
        for cls, text in _SUMMARIES.items()
    ]
    saving = Component(
        kind="metric",
        name="cost-saved",
        summary="What a cascade saved, from the cost of the strong calls it made",
        factory="evalhawk_wrappers._savings:CostSaved",
        default=True,
    )
    return [*judges, saving]
