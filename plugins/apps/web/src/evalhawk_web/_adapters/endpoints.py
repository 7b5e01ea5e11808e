"""The servers that the user has added, and the models that each lists."""

import asyncio
import json
import os
from collections.abc import Collection
from pathlib import Path

import attrs
import cattrs

from evalhawk_adapters import user_file
from evalhawk_http import Address, Client, Service
from evalhawk_kernel import EvalhawkError, InputError

from .files import replace_text, text_of

_LISTING_SECONDS = 9.0
_READ_BY_BACKENDS = ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "ANTHROPIC_API_KEY")


@attrs.frozen(kw_only=True)
class Endpoint:
    """As kept in endpoints.json, which released versions have written: it may only grow."""

    base_url: str
    api_key_env: str = ""
    models: tuple[str, ...] = ()


def _path() -> Path:
    return user_file().with_name("endpoints.json")


def _parsed(text: str) -> list[Endpoint]:
    try:
        return cattrs.structure(json.loads(text)["endpoints"], list[Endpoint]) if text else []
    except (ValueError, TypeError, KeyError, cattrs.BaseValidationError) as error:
        raise InputError(f"{_path()} is damaged. Delete it, and add them again.") from error


def saved_endpoints() -> list[Endpoint]:
    return _parsed(text_of(_path()))


def put_endpoint(base_url: str, endpoint: Endpoint | None) -> None:
    """Add, replace or, with None, forget the endpoint at this URL."""
    was = text_of(_path())
    by_url = {each.base_url: each for each in _parsed(was)} | {base_url: endpoint}
    kept = [attrs.asdict(each) for each in by_url.values() if each]
    replace_text(_path(), json.dumps({"endpoints": kept}, indent=2) + "\n", was=was)


def check_variable(name: str, named_at_launch: Collection[str]) -> None:
    """Refuse a variable that the app may not send. It is not repeated: it may be the key itself."""
    if name and not (name in (*named_at_launch, *_READ_BY_BACKENDS) and name in os.environ):
        raise InputError(
            "The app may send no variable of that name. Give the variable's name, not the key. "
            "Set it, and start the app with `evalhawk ui --api-key-env NAME`."
        )


def discover(base_url: str, api_key_env: str) -> Endpoint:
    address = Address(base_url)
    if address.secrets:
        raise InputError(
            "The URL holds a password or key, which is never saved. "
            "Put the key in an environment variable, and give its name."
        )
    address = address.with_path(address.path.rstrip("/") or "/v1")
    listing = asyncio.run(_listing(address, api_key_env))
    listed = listing.get("data") if isinstance(listing, dict) else listing
    if not isinstance(listed, list):
        raise InputError(
            f"{address.shown('models')} gave no list of models. "
            "Give the root of an OpenAI-compatible API, such as http://localhost:8000/v1."
        )
    names = {each.get("id") for each in listed if isinstance(each, dict)}
    models = tuple(sorted(name for name in names if isinstance(name, str) and name.strip()))
    return Endpoint(base_url=str(address), api_key_env=api_key_env, models=models)


async def _listing(address: Address, api_key_env: str) -> object:
    credentials = Service().credentials(address, api_key_env=api_key_env or None)
    credentials.require()
    client = Client(
        address,
        headers=credentials.headers,
        secrets=credentials.secrets,
        timeout=_LISTING_SECONDS,
        retries=0,
        key_remedy="Give the name of the environment variable that holds this server's key.",
    )
    try:
        return (await client.get("models")).json
    except EvalhawkError as error:
        raise InputError(f"The models could not be listed. {error}") from error
    finally:
        await client.close()
