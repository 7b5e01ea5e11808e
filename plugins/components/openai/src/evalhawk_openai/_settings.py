"""The sampling parameters of a request, and how they change when a server refuses some."""

import re
from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_http import Failure
from evalhawk_kernel import Prompt

_REASONING_TOKENS = 4096  # added because max_completion_tokens also counts reasoning
_COMPLETION_TOKENS = 512  # without a limit, /completions stops after 16
_COMMON_CAP = 5  # the most top_logprobs that OpenAI's /completions and Azure give

_REFUSAL = (
    r"unsupported|not support|n't support|unknown|unrecogni[sz]ed|unexpected|not allowed|"
    r"not permitted|not available|not enabled|forbidden|deprecated|only (the default|\d)"
)
_LIMIT = re.compile(r"less than|at most|between|max|greater than|exceed|range|<=", re.I)
_OTHER_LIMIT_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class Settings:
    """Starts as the user asked. A refused parameter never comes back, so the retries end."""

    def __init__(
        self,
        *,
        temperature: float | None,
        max_tokens: int | None,
        top_logprobs: int,
        integer_logprobs: bool,
        parameters: Mapping[str, Any],
    ) -> None:
        self._temperature = temperature
        self._max_tokens = max_tokens
        self._top_logprobs = top_logprobs  # 0 for no log-probabilities
        self._integer_logprobs = integer_logprobs
        self._parameters = parameters
        self._limit_is_given = not parameters.keys().isdisjoint(_OTHER_LIMIT_FIELD)
        self._limit_field = "max_tokens"
        self.adapted = False

    def for_probe(self, prompt: Prompt) -> dict[str, Any]:
        """Return the settings of a call that is made only for its count of input tokens."""
        fields = self.for_prompt(attrs.evolve(prompt, logprobs=False, max_tokens=1))
        return fields | {name: 1 for name in _OTHER_LIMIT_FIELD if name in fields}

    def for_prompt(self, prompt: Prompt) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if self._temperature is not None:
            fields["temperature"] = self._temperature
        limit = self._max_tokens or prompt.max_tokens
        if limit is None and prompt.text is not None:
            limit = _COMPLETION_TOKENS
        if limit is not None and self._limit_field and not self._limit_is_given:
            thinks = self._limit_field == "max_completion_tokens" and not self._max_tokens
            fields[self._limit_field] = limit + _REASONING_TOKENS if thinks else limit
        if prompt.logprobs and self._top_logprobs:
            if self._integer_logprobs or prompt.text is not None:
                fields["logprobs"] = self._top_logprobs
            else:
                fields["logprobs"], fields["top_logprobs"] = True, self._top_logprobs
        fields.update(self._parameters)
        return fields

    def drop_refused(self, failure: Failure, sent: Mapping[str, Any]) -> str | None:
        """Drop or replace the parameter that was refused, and describe the change, if any.

        Calls in flight are refused together, so this reasons from what each one `sent`.
        """
        if failure.status not in (400, 403, 422, 500, 501):
            return None
        ours = sent.keys() - self._parameters.keys()
        change = None
        if "temperature" in ours and _refuses(failure, "temperature"):
            self._temperature = None
            change = "refuses `temperature`, so it is left out and replies may vary between runs"
        elif "max_tokens" in ours and _refuses(failure, "max_tokens"):
            self._limit_field = self._limit_field and "max_completion_tokens"
            change = "refuses `max_tokens`, so `max_completion_tokens` is sent instead"
        elif "max_completion_tokens" in ours and _refuses(failure, "max_completion_tokens"):
            self._limit_field = ""
            change = "refuses both token limits, so none is sent"
        elif "logprobs" in ours and "top_logprobs" not in self._parameters:
            change = self._reduce_logprobs(failure, sent)
        self.adapted = self.adapted or change is not None
        return change

    def _reduce_logprobs(self, failure: Failure, sent: Mapping[str, Any]) -> str | None:
        words = f"{failure.param} {failure.message}"
        if not re.search(r"log.?prob", words, re.I):
            return None
        asked = sent.get("top_logprobs", sent["logprobs"])
        if _LIMIT.search(words):
            numbers = [int(number) for number in re.findall(r"\b\d{1,3}\b", failure.message)]
            if cap := max((n for n in numbers or [_COMMON_CAP] if 1 < n < asked), default=0):
                self._top_logprobs = min(self._top_logprobs, cap)
                return f"gives at most {cap} log-probabilities a token, so that many are asked for"
        if sent["logprobs"] is True and re.search(r"\bint(eger)?\b", words):
            self._integer_logprobs = True
            return "takes `logprobs` as a number, so it is sent as one"
        if "logprobs" in failure.param or _LIMIT.search(words) or _refuses(failure, "log.?prob"):
            self._top_logprobs = 0
            return "refuses log-probabilities, so its verdicts have no scores"
        return None


def _refuses(failure: Failure, name: str) -> bool:
    """An overlong input's error may name `max_tokens` too, so a mention alone is not enough."""
    if failure.param and failure.param == name:
        return bool(re.search(_REFUSAL, f"{failure.code} {failure.message}", re.I))
    if failure.param in ("temperature", *_OTHER_LIMIT_FIELD):
        return False
    nearby = rf"({_REFUSAL}).{{0,60}}{name}|{name}.{{0,60}}({_REFUSAL})"
    return bool(re.search(nearby, failure.message, re.I))
