"""Notes the models that servers name, and notices when one names another during a run."""

import json
from collections.abc import Iterator

from evalhawk_kernel import FatalError, Store
from evalhawk_sdk import redact

from .._storage.schema import RunRecord


def served_models(store: Store, run: RunRecord) -> dict[str, set[str]]:
    """Return the models that servers have named to each of a run's components, by its title."""
    return ServedModels(store, run, allow_mixed=True).by_title


class ServedModels:
    """A `source` is one model at one server, as it was asked for. Without one, any name will do."""

    def __init__(self, store: Store, run: RunRecord, *, allow_mixed: bool) -> None:
        self._store, self._collection, self._allow_mixed = store, run.served, allow_mixed
        self.by_title: dict[str, set[str]] = {}
        self._first: dict[tuple[str, str], str] = {}
        self._seen: set[tuple[str, str, str]] = set()
        self._adopted: set[tuple[str, str]] = set()
        self._change = ""
        self._unsaved: list[tuple[str, str, str]] = []
        for each in self._stored(run.served):
            self.note(*each)
        self._unsaved.clear()

    def note(self, title: str, model: str, source: str = "") -> bool:
        """Note a name, and say whether the run may keep what came with it."""
        if not model or (title, model, source) in self._seen:
            return True
        shown = redact(model)
        first = self._first.setdefault((title, source), shown)
        if source and first.casefold() != shown.casefold() and not self._allow_mixed:
            self._change = self._change or (
                f"The server of {title} named the model '{first}' and then '{shown}', so the "
                "results would mix two models. Run again with --fresh to measure the present one. "
                "If it is a router that chooses among models, add --allow-mixed-models."
            )
            return False
        self._seen.add((title, model, source))
        self.by_title.setdefault(title, set()).add(shown)
        self._unsaved.append((self._collection, json.dumps([title, shown, source]), "{}"))
        return True

    def adopt(self, title: str, collection: str) -> None:
        """Note the names behind the results that are taken from an earlier run."""
        if (title, collection) not in self._adopted:
            self._adopted.add((title, collection))
            for each in self._stored(collection):
                if each[0] == title:
                    self.note(*each)
        self.refuse_mixing()

    def refuse_mixing(self) -> None:
        if self._change:
            raise FatalError(self._change)

    def unsaved(self) -> list[tuple[str, str, str]]:
        entries, self._unsaved = self._unsaved, []
        return entries

    def _stored(self, collection: str) -> Iterator[list[str]]:
        return (json.loads(key) for key, _ in self._store.scan(collection))
