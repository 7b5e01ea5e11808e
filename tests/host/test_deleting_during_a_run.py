"""A run that finds its rows in the store keeps them, whenever their other run is deleted."""

from itertools import count

import pytest

import evalhawk
from evalhawk_sqlite._store import SqliteStore

ROWS = [{"input": f"text {n}"} for n in range(3)]


def flags(case):
    return True


class Interrupted(SqliteStore):
    """Deletes the run 'old' just after the nth look at which datasets are stored."""

    def __init__(self, path, nth):
        super().__init__(path)
        self.path, self.nth, self.looks = path, nth, count(1)

    def get(self, collection, keys):
        found = super().get(collection, keys)
        if collection == "datasets" and next(self.looks) == self.nth:
            with evalhawk.Workspace(self.path) as other:
                other.delete("old")
        return found


@pytest.mark.parametrize(("target", "nth"), [(None, 1), (str.upper, 1), (str.upper, 2)])
def test_a_delete_at_the_worst_moment_costs_the_run_nothing(tmp_path, target, nth):
    path, app = tmp_path / "store.db", target and (lambda input: target(input))
    evalhawk.evaluate(ROWS, flags, target=app, store=path, name="old")
    store = Interrupted(path, nth)

    new = evalhawk.evaluate(ROWS, flags, target=app, store=store, name="new")

    assert new.results[0].counts["decided"] == 3
    store.close()
    with evalhawk.Workspace(path) as workspace:
        assert [run.name for run in workspace.runs()] == ["new"]
        workspace.delete("new")
    assert b"text 1" not in path.read_bytes().lower()
