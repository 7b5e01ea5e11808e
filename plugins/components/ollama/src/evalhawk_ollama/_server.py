"""Asks a server whether it is Ollama, and what it knows of a model. No model is loaded for this."""

import os
import re
from typing import Any

from attrs import frozen

from evalhawk_http import Address, Client
from evalhawk_kernel import CallError, FatalError

PORT = 11434
_FIRST_TO_REFUSE_LONG_INPUT = (0, 12, 6)
_ROUTE = re.compile(r"(/v1((/chat)?/completions)?|/api(/chat|/generate)?)?/*$")


def api_root(base_url: str | None) -> Address:
    """Return the address under which /chat lies, from any of the server's usual URLs."""
    url = base_url or os.environ.get("OLLAMA_HOST") or "localhost"
    if "://" not in url:  # as Ollama reads OLLAMA_HOST
        url = f"http://{url}" if re.search(r":\d+(/|$)", url) else f"http://{url}:{PORT}"
    address = Address(url)
    return address.with_path(_ROUTE.sub("", address.path) + "/api")


@frozen(kw_only=True)
class ServedModel:
    """What the server says of a model. None stands for what it does not say."""

    template: str | None  # Ollama's own kind: empty if a Jinja template or code lays out the chat
    takes_images: bool | None
    refuses_long_input: bool

    def reads(self, *fields: str) -> bool:
        """Whether its template reads any of these fields, as far as the server shows."""
        return not self.template or any(re.search(rf"\.{each}\b", self.template) for each in fields)


async def version(client: Client) -> tuple[int, ...] | None:
    """Return Ollama's version, or None if the server is something else."""
    found = re.match(r"(\d+)\.(\d+)\.(\d+)", str((await _ask(client, "version")).get("version")))
    return tuple(map(int, found.groups())) if found else None


async def describe(client: Client, model: str, release: tuple[int, ...] | None) -> ServedModel:
    shown = await _ask(client, "show", {"model": model})
    template, abilities = shown.get("template"), shown.get("capabilities")
    in_code = shown.get("renderer") or re.search(r"(?m)^RENDERER ", str(shown.get("modelfile")))
    if in_code or "{%" in str(template):
        template = ""
    return ServedModel(
        template=template if isinstance(template, str) else None,
        takes_images="vision" in abilities if isinstance(abilities, list) else None,
        refuses_long_input=(release or ()) >= _FIRST_TO_REFUSE_LONG_INPUT
        and not shown.get("remote_host"),
    )


async def name_and_digest(client: Client, model: str) -> str | None:
    """Return `NAME@DIGEST`, which changes when other weights or another template take the tag."""
    listed = (await _ask(client, "tags")).get("models")
    for each in listed if isinstance(listed, list) else ():
        name = str(each.get("name")) if isinstance(each, dict) else ""
        if name.lower() in (model.lower(), f"{model.lower()}:latest") and each.get("digest"):
            return f"{name}@{each['digest']}"
    return None


async def _ask(client: Client, path: str, body: Any = None) -> dict[str, Any]:
    """Return nothing on a failure, which the call that follows will report."""
    try:
        answer = (await (client.post(path, body) if body else client.get(path))).json
    except (CallError, FatalError):
        return {}
    return answer if isinstance(answer, dict) else {}
