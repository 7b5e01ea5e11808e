"""The `http` target: an app behind a JSON endpoint, through an I/O adapter if one applies."""

from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_http import Address
from evalhawk_http.internal.target import HttpTarget
from evalhawk_kernel import Answer, Case, Catalogue, Preview
from evalhawk_sdk.internal.calling.target_answers import without_reasoning
from evalhawk_sdk.internal.records.codec import digest

from ._shaping import Shaping


@attrs.define(kw_only=True, eq=False, repr=False, slots=False)
class AppTarget(HttpTarget):
    """The user's adapter file names it by its URL."""

    io_adapter: Mapping[str, Any] | None = None
    catalogue: Catalogue | None = None

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self.name: str = str(Address(self.url or self.base_url or ""))
        self._shaping = Shaping(self.name, self.io_adapter, self.catalogue)
        self.fingerprint = digest(self.fingerprint, self._shaping.fingerprint)
        if self._shaping.sends_conversation:
            self.capabilities = attrs.evolve(
                self.capabilities, earlier_turns=True, recorded_turns=True
            )

    def preview(self, case: Case, /) -> list[Preview]:
        return super().preview(self._shaping.question(case))

    async def respond(self, case: Case, /) -> Answer:
        answer = await super().respond(self._shaping.question(case))
        return self._shaping.answer(answer if answer.error else without_reasoning(answer))
