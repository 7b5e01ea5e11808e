"""The judge that asks a served model through an I/O adapter."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import (
    CallError,
    Capabilities,
    Case,
    Catalogue,
    Criterion,
    FatalError,
    InputError,
    IOAdapter,
    Preview,
    Reply,
    Verdict,
)
from evalhawk_sdk import ask, current_run
from evalhawk_sdk.internal.calling.ask import with_reply
from evalhawk_sdk.internal.calling.models import model_name as model_name
from evalhawk_sdk.internal.calling.models import preview_of
from evalhawk_sdk.internal.calling.models import served_model as served_model
from evalhawk_sdk.internal.calling.optional import capabilities_of, close
from evalhawk_sdk.internal.prompting.replies import finish_error
from evalhawk_sdk.internal.prompting.template import read_prompt_file
from evalhawk_sdk.internal.records.codec import digest

from ._adapter import Adapter, Reader, question, window_of, with_templates
from ._any_of import any_of
from ._resolve import resolve_adapter
from ._server_choice import ServerChoice
from ._windows import replies_in_windows, worst_window

_ANY_ADAPTER = Capabilities(modalities=("text", "image"), multi_criterion=True)


class ModelJudge:
    """Judges with `model`, a name or a ready `Model`, through the adapter that applies to it.

    Of the other `options`, the adapter takes those it declares and the backend takes the rest.
    """

    paces_itself = True

    def __init__(
        self,
        model: Any,
        *,
        backend: str | None = None,
        io_adapter: Mapping[str, Any] | None = None,
        family: str | None = None,
        adapter_options: Mapping[str, Any] | None = None,
        template_file: Path | None = None,
        response_template_file: Path | None = None,
        policy_file: Path | None = None,
        categories_file: Path | None = None,
        encoding: str | None = None,
        catalogue: Catalogue | None = None,
        criteria: Sequence[Criterion] = (),
        **options: Any,
    ) -> None:
        self._name = name = model_name(model)
        resolution = resolve_adapter(name, catalogue, explicit=io_adapter, family=family)
        self._choice = resolution.describe(name)
        given = dict(adapter_options or {})
        for option, file in (("policy", policy_file), ("categories", categories_file)):
            if file and (option in options or option in given):
                raise InputError(f"Give '{option}' or '{option}_file', not both.")
            if file:
                given[option] = _text_of(file, encoding)
        adapter = _configured(resolution.adapter, given, options)
        if template_file or response_template_file:
            if not isinstance(adapter, Adapter):
                raise InputError(f"{type(adapter).__name__} takes no template file.")
            adapter = with_templates(
                adapter,
                _text_of(template_file, encoding),
                _text_of(response_template_file, encoding),
            )
        self._adapter = adapter
        self._model = served_model(model, backend, options, catalogue)
        is_as_bundled = resolution.source == "bundled" and not (
            template_file or response_template_file
        )
        self._by_server = ServerChoice(name, adapter, catalogue if is_as_bundled else None)
        self._criteria = tuple(criteria)
        self._adapter_capabilities = capabilities_of(self._adapter, _ANY_ADAPTER)
        self._parses_cut_replies = isinstance(self._adapter, Adapter)
        self._informed_run: object = None

    @property
    def judge_id(self) -> str:
        return self._name

    @property
    def fingerprint(self) -> str:
        return digest(self._model.fingerprint, self._adapter.fingerprint)

    @property
    def capabilities(self) -> Capabilities:
        served, adapter = capabilities_of(self._model), self._adapter_capabilities
        # Log-probabilities promise no score: the verdict's token may not be found among them.
        from_tokens = False if served.scores is False else None
        return attrs.evolve(
            adapter,
            scores=from_tokens if adapter.scores is None else adapter.scores,
            max_concurrency=served.max_concurrency,
            modalities=tuple(kind for kind in served.modalities if kind in adapter.modalities),
            tokens=served.tokens,
            cost=served.cost,
            servers=served.servers,
            memory=served.memory,
        )

    async def judge(self, case: Case, /) -> Verdict:
        return (await self.judge_many(case, (case.criterion,)))[case.criterion.name]

    async def judge_many(self, case: Case, criteria: Sequence[Criterion], /) -> dict[str, Verdict]:
        if len(criteria) != 1 and not self._adapter_capabilities.multi_criterion:
            verdicts = {}
            for criterion in criteria:
                verdicts |= await self.judge_many(case, (criterion,))
            return verdicts
        self._announce()
        adapter = await self._by_server.adapter(self._model)
        # A server may show that it is Ollama only in its first reply.
        try:
            if parts := _parts(adapter):
                verdicts = await self._ask_each_part(parts, case, criteria)
            else:
                verdicts = await self._ask_through(adapter, case, criteria)
        except FatalError:
            if await self._by_server.adapter(self._model) is adapter:
                raise
        else:
            if await self._by_server.adapter(self._model) is adapter:
                return verdicts
        return await self.judge_many(case, criteria)

    def preview(self, case: Case, /) -> list[Preview]:
        """Return the calls that would be made. Raise `InputError` if it could give no answer."""
        self._announce()
        together = self._adapter_capabilities.multi_criterion and case.criterion in self._criteria
        criteria = self._criteria if together and len(self._criteria) > 1 else (case.criterion,)
        adapter = self._by_server.latest
        try:
            prompts = [question(adapter, case, criteria)[0]]
        except CallError:
            return []  # this row will be an error, with no call
        parts = _parts(adapter)
        prompts = [part.render(case, criteria) for part in parts.values()] or prompts
        if prompts[0] in prompts[1:]:
            raise InputError(
                f"{self._name} would get the same prompt for more than one of "
                f"{', '.join(parts)}. Put the policy's placeholder in the template."
            )
        return [preview_of(self._model, prompt) for prompt in prompts]

    async def close(self) -> None:
        await close(self._model)
        await close(self._adapter)

    async def _ask_each_part(
        self, parts: Mapping[str, Adapter], case: Case, criteria: Sequence[Criterion]
    ) -> dict[str, Verdict]:
        # One after another, so that the run's limit on calls in flight holds.
        asked = {n: await self._ask_through(part, case, criteria) for n, part in parts.items()}
        return {c.name: any_of({n: each[c.name] for n, each in asked.items()}) for c in criteria}

    async def _ask_through(
        self, adapter: IOAdapter, case: Case, criteria: Sequence[Criterion]
    ) -> dict[str, Verdict]:
        prompt, reader = question(adapter, case, criteria)
        if (window := window_of(adapter)) is None:
            return self._read(await ask(self._model, prompt, case.repeat), reader, criteria)
        replies = await replies_in_windows(self._model, prompt, case.repeat, window)
        read = [self._read(reply, reader, criteria) for reply in replies]
        return {c.name: worst_window([each[c.name] for each in read], c) for c in criteria}

    def _read(
        self, reply: Reply, reader: Reader, criteria: Sequence[Criterion]
    ) -> dict[str, Verdict]:
        if not self._parses_cut_replies and (error := finish_error(reply)) is not None:
            verdicts = {criterion.name: error for criterion in criteria}
        else:
            verdicts = reader(reply)
        return {name: with_reply(v, reply, len(criteria)) for name, v in verdicts.items()}

    def _announce(self) -> None:
        if (run := current_run()) is not self._informed_run:
            self._informed_run = run
            run.inform(self._choice)


def _parts(adapter: IOAdapter) -> Mapping[str, Adapter]:
    return adapter.parts if isinstance(adapter, Adapter) else {}


def _text_of(path: Path | None, encoding: str | None) -> str:
    return "" if path is None else read_prompt_file(path, encoding).replace("\r\n", "\n")


def _configured(adapter: IOAdapter, given: Mapping[str, Any], options: dict[str, Any]) -> IOAdapter:
    """Return the adapter with its options set, taking those it declares out of `options`."""
    if not isinstance(adapter, Adapter):
        if given:
            raise InputError(f"{type(adapter).__name__} takes no adapter_options.")
        return adapter
    chosen = {name: options.pop(name) for name in (*adapter.options, "field") if name in options}
    return adapter.with_options({**chosen, **given}) if chosen or given else adapter
