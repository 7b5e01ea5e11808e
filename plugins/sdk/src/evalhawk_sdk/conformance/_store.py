"""The contract of a store."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhawk_kernel import Store

from ..internal.calling.protocol_check import check_protocol

_Open = Callable[[], Store]
_KEYS = st.sampled_from(["", "a", "A", "a ", "07", "7", "%", "'"]) | st.text(
    st.characters(codec="utf-8", exclude_characters="\0"), max_size=8
)


class StoreContract:
    """Provide an `open_store` fixture: a function that opens the same, at first empty, store."""

    @pytest.fixture
    def store(self, open_store: _Open) -> Iterator[Store]:
        with closing(open_store()) as store:
            yield store

    def test_fits_the_store_protocol(self, store: Store) -> None:
        check_protocol(store, Store)

    def test_starts_empty(self, store: Store) -> None:
        store.append([])
        assert store.get("a", ["k"]) == store.get("a", []) == {}
        assert list(store.scan("a")) == list(store.collections()) == []

    def test_the_latest_value_stands(self, store: Store) -> None:
        store.append([("a", "k", "1"), ("a", "j", "2"), ("a", "j", "1")])
        store.append([("a", "k", "0")])
        assert store.get("a", ["k", "j", "k", "absent"]) == {"k": "0", "j": "1"}
        assert list(store.scan("a")) == [("j", "1"), ("k", "0")]

    def test_collections_are_separate(self, store: Store) -> None:
        names = ["a", "A", "a/b", "a%", "it's é"]
        store.append([(name, "k", str(number)) for number, name in enumerate(names)])
        assert sorted(store.collections()) == sorted(names)
        for number, name in enumerate(names):
            assert list(store.scan(name)) == [("k", str(number))]

    def test_values_come_back_as_written(self, store: Store) -> None:
        texts = ['{"b": 1.0,  "a": 1e2}', '"\\u0000 \\ud800 é 🦅"', json.dumps("x" * 2_000_000)]
        store.append([("a", str(number), text) for number, text in enumerate(texts)])
        same = [text for _, text in store.scan("a")] == texts  # too long to show as a difference
        assert same, "JSON must not be reformatted or cut short"

    def test_scans_in_code_point_order(self, store: Store) -> None:
        keys = ["b", "🦅", "a", "B", "\uffee", "", "é", "10", "9", "a b", "a-b", "ab"]
        store.append([("a", key, "1") for key in keys])
        assert [key for key, _ in store.scan("a")] == sorted(keys)

    def test_takes_many_keys_at_once(self, store: Store) -> None:
        values = {f"{number:05}": str(number) for number in range(40_000)}
        store.append([("a", key, value) for key, value in values.items()])
        same = store.get("a", list(values)) == values and dict(store.scan("a")) == values
        assert same

    def test_removes_what_it_is_told_to_if_it_can_remove(self, open_store: _Open) -> None:
        with closing(open_store()) as store, closing(open_store()) as other:
            remove = getattr(store, "remove", None)
            if remove is None:
                pytest.skip("remove() is optional")
            store.append([("a", "j", "1"), ("a", "k", "1"), ("b", "k", "1"), ("c", "k", "1")])
            store.append([("a", "k", "2")])
            doomed = {"a": ["k", "absent"], "b": None, "absent": None}
            assert not remove(doomed, {"c": {}})
            assert other.get("a", ["k"]) == {"k": "2"}
            assert remove(doomed, {"c": {"k": "1"}, "absent": {}})
            assert sorted(other.collections()) == ["a", "c"]
            other.append([("d", "k", "3"), ("b", "j", "4")])
            for each in (store, other):
                found = [dict(each.scan(name)) for name in "abcd"]
                assert found == [{"j": "1"}, {"j": "4"}, {"k": "1"}, {"k": "3"}]

    def test_saves_all_or_none(self, store: Store) -> None:
        unstorable: Any = object()
        with pytest.raises(Exception):  # noqa: B017 (each driver has its own)
            store.append([("a", "k", "1"), ("b", "k", "1"), ("a", "bad", unstorable)])
        store.append([("c", "k", "2")])
        assert store.get("a", ["k"]) == store.get("b", ["k"]) == {}
        assert list(store.collections()) == ["c"]

    def test_can_be_written_during_a_scan(self, store: Store) -> None:
        keys = [f"{number:04}" for number in range(3000)]
        store.append([("a", key, "1") for key in keys])
        seen = []
        for key, _ in store.scan("a"):
            seen.append(key)
            if len(seen) % 400 == 0:
                store.append([("a", f"!{key}", "2"), ("a", key, "2"), ("b", key, "2")])
        assert seen == keys

    def test_others_see_an_append_at_once(self, store: Store, open_store: _Open) -> None:
        with closing(open_store()) as other:
            for value in "12":
                other.get("a", ["k"])
                store.append([("a", "k", value)])
                assert other.get("a", ["k"]) == {"k": value}

    def test_outlives_closing(self, open_store: _Open) -> None:
        with closing(open_store()) as store:
            store.append([("a", "k", "1")])
        with closing(open_store()) as store:
            assert list(store.scan("a")) == [("k", "1")]

    def test_is_safe_across_threads(self, store: Store, open_store: _Open) -> None:
        def write(writer: int, handle: Store) -> None:
            for step in range(25):
                key = f"{writer}-{step}"
                handle.append([("a", key, "1")])
                assert handle.get("a", [key]) == {key: "1"}

        with closing(open_store()) as other, ThreadPoolExecutor(6) as pool:
            list(pool.map(write, range(6), [store, other] * 3))
        assert len(list(store.scan("a"))) == 150

    def test_behaves_like_a_dict(self, store: Store) -> None:
        names = (f"law-{number}" for number in count())
        batches = st.lists(st.lists(st.tuples(_KEYS, st.text().map(json.dumps))), max_size=4)

        @settings(max_examples=30, deadline=None, derandomize=True, database=None)
        @given(batches)
        def law(appends: list[list[tuple[str, str]]]) -> None:
            name, model = next(names), dict[str, str]()
            for pairs in appends:
                store.append([(name, key, value) for key, value in pairs])
                model.update(pairs)
                assert store.get(name, [*model, "a key never written"]) == model
            assert list(store.scan(name)) == sorted(model.items())

        law()
