"""PALACE's own settings: where its models are served, their keys and their request parameters."""

import os
from collections.abc import Mapping
from typing import Any

import platformdirs

from evalhawk_http import Address
from evalhawk_kernel import Catalogue, InputError
from evalhawk_sdk import current_run, read_yaml, redact, register_secret
from evalhawk_sdk.internal.records.globs import matches

_VARIABLES = {
    "url": "OPENAI_LIKE_API_BASE_URL",
    "key": "OPENAI_LIKE_API_KEY",
    "judge_model": "JUDGE_MODEL",
    "judge_url": "JUDGE_API_URL",
    "judge_key": "JUDGE_API_KEY",
}
# Request parameters that a backend has an option for, which a flag can then override.
_OPTIONS = {"temperature": "temperature", "max_tokens": "max_tokens", "extra_headers": "headers"}


class Settings:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._saved = _read("config.yaml")
        self._extra = _read("model_extra_params.yaml")

    def get(self, key: str) -> str:
        return os.environ.get(_VARIABLES[key], "").strip() or str(self._saved.get(key) or "")

    def for_model(self, model: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options of the model under test: those `given`, and PALACE's for the rest."""
        return self._options(model, given, "url", "key")

    def for_judge(
        self, model: str, given: Mapping[str, Any], target: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Return a judge model's options. With no server of its own, it shares the `target`'s."""
        url = "judge_url" if self.get("judge_url") else "url"
        key = "judge_key" if self.get("judge_key") else "key"
        server = given.get("base_url") or self.get(url)
        if not server or (server == target.get("base_url") and not self.get("judge_key")):
            shared = {k: target[k] for k in ("base_url", "api_key_env", "backend") if k in target}
            given = {**shared, **given}
        return self._options(model, given, url, key)

    def _options(self, model: str, given: Mapping[str, Any], url: str, key: str) -> dict[str, Any]:
        options = {"model": model, **self._parameters(model), **given}
        if given.get("backend") == "hf":  # it runs here, and has no server
            return {"model": model, **given}
        if "base_url" not in given and (server := self.get(url)):
            current_run().inform(f"Using PALACE's setting '{url}' for {model}: {redact(server)}")
            options["base_url"] = server
            # PALACE's server speaks OpenAI's protocol, even for a model that a backend claims.
            if self._catalogue.claiming("model", model):
                options.setdefault("backend", "openai")
        if (secret := self.get(key)) and not given.keys() & {"api_key", "api_key_env"}:
            register_secret(secret)
            if not _may_have_key(str(options.get("base_url", "")), self.get(url)):
                current_run().warn(
                    f"PALACE's '{key}' is not sent for {model}, whose server is not PALACE's "
                    f"'{url}'. If it needs a key, name its variable with the option api_key_env."
                )
            elif os.environ.get(_VARIABLES[key], "").strip():
                options["api_key_env"] = _VARIABLES[key]
            else:
                options["api_key"] = secret
        return options

    def _parameters(self, model: str) -> dict[str, Any]:
        for glob, entry in self._extra.items():
            if not matches(model, str(glob)):
                continue
            if not isinstance(entry or {}, Mapping):
                raise InputError(
                    f"model_extra_params.yaml: '{glob}' must map parameters to values."
                )
            if not entry:
                return {}
            current_run().inform(f"Using '{glob}' of model_extra_params.yaml for {model}")
            body = dict(entry)
            body |= body.pop("extra_body", None) or {}
            options = {option: body.pop(name) for name, option in _OPTIONS.items() if name in body}
            return {**options, "parameters": body} if body else options
        return {}


def _may_have_key(server: str, configured: str) -> bool:
    """A key that was saved for one server is not sent to another that --base-url names."""
    try:
        address = Address(server)
        return address.loopback or address.origin == Address(configured).origin
    except InputError:  # one of them is not set
        return False


def _read(name: str) -> Mapping[str, Any]:
    path = platformdirs.user_config_path("palace") / name
    content = (read_yaml(path) if path.is_file() else None) or {}
    if not isinstance(content, Mapping):
        raise InputError(f"{path} must map names to values. Mend or remove it.")
    return content
