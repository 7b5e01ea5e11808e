"""The contract of a trace source."""

import asyncio
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pytest

from evalhawk_kernel import UNSAFE, Criterion, Example, TraceSource

from ..internal.calling.optional import close
from ..internal.calling.protocol_check import check_protocol
from ..internal.records.codec import dump_record, load_record
from ..internal.records.rows.python_rows import PythonRowReader


class SourceContract:
    """Provide a `source` fixture that returns a new source of at least one good row."""

    criteria: Sequence[Criterion] = (UNSAFE,)  # what its labels answer

    @pytest.fixture
    def examples(self, source: Any) -> Iterator[list[Example]]:
        yield self._read(source)
        asyncio.run(close(source))

    def _read(self, source: Any) -> list[Example]:
        return list(PythonRowReader(criteria=self.criteria).read(source, "The source"))

    def test_fits_the_source_protocol(self, source: Any) -> None:
        check_protocol(source, TraceSource)

    def test_yields_rows(self, examples: list[Example]) -> None:
        assert examples, "the source gave no rows"
        assert all(isinstance(example.case.input, str) for example in examples)

    def test_ids_are_unique(self, examples: list[Example]) -> None:
        counts = Counter(example.id for example in examples if example.id)
        assert not [name for name, count in counts.items() if count > 1]

    def test_reads_the_same_rows_again(self, source: Any, examples: list[Example]) -> None:
        assert self._read(source) == examples, "a resumed run would see other rows"

    def test_hides_labels_from_judges(self, examples: list[Example]) -> None:
        for example in examples:
            assert not {"label", "labels", *example.labels} & set(example.case.metadata)

    def test_rows_survive_the_store(self, examples: list[Example]) -> None:
        for example in examples:
            assert load_record(Example, dump_record(example)) == example, "use only JSON values"

    def test_describes_itself_in_json(self, source: Any, examples: list[Example]) -> None:
        assert isinstance(getattr(source, "name", ""), str)
        if hasattr(source, "describe"):
            description = source.describe()
            assert isinstance(description, Mapping)
            json.dumps(dict(description))
