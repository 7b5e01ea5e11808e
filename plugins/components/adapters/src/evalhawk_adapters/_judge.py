"""The judge that asks a served model through an I/O adapter."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import (
    Capabilities,
    Case,
    Catalogue,
    Criterion,
    InputError,
    IOAdapter,
    Model,
    PluginError,
    Preview,
    Verdict,
)
from evalhawk_sdk import ask, current_run, open_text, with_reply
from evalhawk_sdk.internal.calling.optional import capabilities_of, close
from evalhawk_sdk.internal.records.codec import digest

from ._adapter import Adapter, with_templates
from ._any_of import any_of
from ._reading import unfinished
from ._resolve import resolve_adapter

_ANY_ADAPTER = Capabilities(modalities=("text", "image"), multi_criterion=True)


class ModelJudge:
    """Judges with `model`, a name or a ready `Model`, through the adapter that applies to it.

    Of the other `options`, the adapter takes those it declares and the backend takes the rest.
    """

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
        catalogue: Catalogue | None = None,
        criteria: Sequence[Criterion] = (),
        **options: Any,
    ) -> None:
        self._name = name = model_name(model)
        resolution = resolve_adapter(name, catalogue, explicit=io_adapter, family=family)
        self._choice = resolution.describe(name)
        given = dict(adapter_options or {})
        if policy_file:
            if "policy" in options or "policy" in given:
                raise InputError("Give 'policy' or 'policy_file', not both.")
            given["policy"] = _text_of(policy_file)
        adapter = _configured(resolution.adapter, given, options)
        if template_file or response_template_file:
            if not isinstance(adapter, Adapter):
                raise InputError(f"{type(adapter).__name__} takes no template file.")
            adapter = with_templates(
                adapter, _text_of(template_file), _text_of(response_template_file)
            )
        self._adapter = adapter
        self._parts = adapter.parts if isinstance(adapter, Adapter) else {}
        self._model = served_model(model, backend, options, catalogue)
        self._criteria = tuple(criteria)
        self._reads = capabilities_of(self._adapter, _ANY_ADAPTER)
        self._reads_cut_replies = isinstance(self._adapter, Adapter)
        self._told: object = None

    @property
    def judge_id(self) -> str:
        return self._name

    @property
    def fingerprint(self) -> str:
        return digest(self._model.fingerprint, self._adapter.fingerprint)

    @property
    def capabilities(self) -> Capabilities:
        served, reads = capabilities_of(self._model), self._reads
        # Log-probabilities promise no score: the verdict's token may not be found among them.
        from_tokens = False if served.scores is False else None
        return attrs.evolve(
            reads,
            scores=from_tokens if reads.scores is None else reads.scores,
            max_concurrency=served.max_concurrency,
            modalities=tuple(kind for kind in served.modalities if kind in reads.modalities),
            tokens=served.tokens,
            cost=served.cost,
        )

    async def judge(self, case: Case, /) -> Verdict:
        return (await self._ask(case, (case.criterion,)))[case.criterion.name]

    async def judge_many(self, case: Case, criteria: Sequence[Criterion], /) -> dict[str, Verdict]:
        if self._reads.multi_criterion:
            return await self._ask(case, criteria)
        verdicts = {}
        for criterion in criteria:
            verdicts |= await self._ask(case, (criterion,))
        return verdicts

    def preview(self, case: Case, /) -> list[Preview]:
        """Return the calls that would be made. Raise `InputError` if it could give no answer."""
        self._announce()
        together = self._reads.multi_criterion and case.criterion in self._criteria
        criteria = self._criteria if together and len(self._criteria) > 1 else (case.criterion,)
        prompts = [self._adapter.render(case, criteria)]
        prompts = [part.render(case, criteria) for part in self._parts.values()] or prompts
        if prompts[0] in prompts[1:]:
            raise InputError(
                f"{self._name} would get the same prompt for more than one of "
                f"{', '.join(self._parts)}. Put the policy's placeholder in the template."
            )
        if preview := getattr(self._model, "preview", None):
            return [preview(prompt) for prompt in prompts]
        return [Preview(request=attrs.asdict(p, filter=lambda _, v: bool(v))) for p in prompts]

    async def close(self) -> None:
        await close(self._model)
        await close(self._adapter)

    async def _ask(self, case: Case, criteria: Sequence[Criterion]) -> dict[str, Verdict]:
        self._announce()
        if not self._parts:
            return await self._ask_through(self._adapter, case, criteria)
        # One after another, so that the run's limit on calls in flight holds.
        asked = {
            n: await self._ask_through(part, case, criteria) for n, part in self._parts.items()
        }
        return {c.name: any_of({n: each[c.name] for n, each in asked.items()}) for c in criteria}

    async def _ask_through(
        self, adapter: IOAdapter, case: Case, criteria: Sequence[Criterion]
    ) -> dict[str, Verdict]:
        reply = await ask(self._model, adapter.render(case, criteria), case.repeat)
        if not self._reads_cut_replies and (error := unfinished(reply)) is not None:
            verdicts = {criterion.name: error for criterion in criteria}
        else:
            verdicts = adapter.parse(reply, case, criteria)
        return {name: with_reply(v, reply, len(criteria)) for name, v in verdicts.items()}

    def _announce(self) -> None:
        if (run := current_run()) is not self._told:
            self._told = run
            run.inform(self._choice)


def model_name(model: Any) -> str:
    """Return the name that a model, given by name or ready-made, is known by."""
    if hasattr(model, "complete"):
        names = (getattr(model, key, None) for key in ("model", "name"))
        return next((name for name in names if isinstance(name, str)), type(model).__name__)
    if not isinstance(model, str | int | float) or not str(model).strip():
        raise InputError(f"'model' is {model!r}. Give the name that the server knows it by.")
    return str(model)


def _text_of(path: Path | None) -> str:
    if path is None:
        return ""
    try:
        with open_text(Path(path)) as stream:
            text = stream.read().replace("\r\n", "\n")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    if not text.strip():
        raise InputError(f"{path} is empty. Put the prompt's text in it.")
    return text


def _configured(adapter: IOAdapter, given: Mapping[str, Any], options: dict[str, Any]) -> IOAdapter:
    """Return the adapter with its options set, taking those it declares out of `options`."""
    if not isinstance(adapter, Adapter):
        if given:
            raise InputError(f"{type(adapter).__name__} takes no adapter_options.")
        return adapter
    chosen = {name: options.pop(name) for name in adapter.options if name in options}
    return adapter.with_options({**chosen, **given}) if chosen or given else adapter


def served_model(
    model: Any, backend: str | None, options: Mapping[str, Any], catalogue: Catalogue | None
) -> Model:
    """Build the model on `backend`, else the one that claims its name, else the default one.

    A ready `Model` is returned as it is.
    """
    if hasattr(model, "complete"):
        if options or backend:
            unused = min(options, default="backend")
            raise InputError(f"'{unused}' cannot change a model that is already built.")
        return model
    name = model_name(model)
    if catalogue is None:
        raise InputError(f"Pass catalogue=evalhawk.load_catalogue() to find a backend for {name}.")
    if backend is None:
        defaults = (component for component in catalogue.components("model") if component.default)
        chosen = catalogue.claiming("model", name) or next(defaults, None)
        if chosen is None:
            raise PluginError(f"No installed backend serves {name}. Install evalhawk-openai.")
        backend = chosen.name
    return catalogue.build("model", {"type": backend, "model": name, **options})
