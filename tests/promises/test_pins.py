"""Stored work is found again only while its keys, forms and prompts stay as they are."""

import pytest
from promises import pins

PINS = pins.key_pins() | pins.prompt_pins()
PINNED = pins.pinned()


@pytest.mark.slow
@pytest.mark.parametrize("name", PINS | PINNED)
def test_it_has_not_moved(name):
    assert PINS[name]() == PINNED.get(name), (
        f"If this is meant, run: python {pins.__file__} {name!r}"
    )
