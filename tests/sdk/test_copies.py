"""`changed` skips `__init__`, so it must give what `attrs.evolve` gives."""

import attrs
import pytest

from evalhawk_kernel import Charge, Prompt, Reply, Verdict
from evalhawk_sdk.internal.records.copies import changed


@attrs.frozen(kw_only=True)
class Slotted(Verdict):
    extra: str = ""


@pytest.mark.parametrize(
    ("record", "fields"),
    [
        (Verdict(value=True, reason="kept"), {"score": 0.5}),
        (Slotted(value=True, extra="kept"), {"score": 0.5}),
        (Reply(text="kept"), {"cached": True}),
        (Prompt(text="kept"), {"logprobs": True}),
        (Charge(model="kept"), {"calls": 0.5}),
    ],
)
def test_a_copy_is_that_of_evolve_and_leaves_the_original(record, fields):
    before, copy = attrs.asdict(record), changed(record, **fields)
    assert (copy, attrs.asdict(copy)) == (attrs.evolve(record, **fields), before | fields)
    assert attrs.asdict(record) == before
    assert not any(field.converter or field.validator for field in attrs.fields(type(record)))
    assert not hasattr(record, "__attrs_post_init__")
