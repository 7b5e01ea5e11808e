"""Works out where requests go, and whose conventions apply to the key."""

import os
import re
from urllib.parse import quote

import attrs

from evalhawk_http import Address, Service
from evalhawk_kernel import InputError

_OPENAI_URL = "https://api.openai.com/v1"
_ROUTE = re.compile(r"(/chat)?/completions$|/moderations$")
_DEPLOYMENTS = "/openai/deployments/"

OPENAI = Service(
    key_variable="OPENAI_API_KEY", url_variable="OPENAI_BASE_URL", hosts=("api.openai.com",)
)
AZURE = Service(
    key_variable="AZURE_OPENAI_API_KEY",
    url_variable="AZURE_OPENAI_ENDPOINT",
    hosts=(".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"),
    header="api-key",
)


def api_root(base_url: str | None) -> Address:
    """Return the address under which /chat/completions lies."""
    address = Address(base_url or os.environ.get(OPENAI.url_variable) or _OPENAI_URL)
    path = address.path.rstrip("/")
    if not path:
        return address.with_path("/openai/v1" if AZURE.owns(address) else "/v1")
    return address.with_path(_ROUTE.sub("", path))


def account_headers(address: Address, base_url: str | None) -> dict[str, str]:
    """Return the headers that choose which OpenAI organisation and project is billed."""
    if base_url and not (address.loopback or OPENAI.owns(address)):  # they go where its key goes
        return {}
    names = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
    given = {header: os.environ.get(variable, "") for header, variable in names.items()}
    return {name: value for name, value in given.items() if value}


def azure_root(base_url: str | None, deployment: str, api_version: str | None) -> Address:
    """Return the v1 API of an Azure resource, or with a dated version the deployment's own."""
    if not (url := base_url or os.environ.get(AZURE.url_variable)):
        raise InputError(
            "Azure needs the resource's endpoint, such as https://NAME.openai.azure.com. "
            f"Give it with --base-url or in {AZURE.url_variable}."
        )
    address = Address(url)
    if api_version and "api-version=" in url:
        raise InputError("Both the URL and api_version give a version. Keep one.")
    if api_version:
        mark = "&" if "?" in url else "?"
        address = Address(f"{address.url()}{mark}api-version={quote(api_version)}")
    dated = re.search(r"api-version=\d", str(address))
    path = _ROUTE.sub("", address.path.rstrip("/"))
    if _DEPLOYMENTS in path:
        if not dated:
            raise InputError("A deployment's URL needs a version. Give api_version=2024-10-21.")
        return address.with_path(path)
    resource = re.sub(r"/openai(/v1)?$", "", path)
    route = _DEPLOYMENTS + quote(deployment, safe="") if dated else "/openai/v1"
    return address.with_path(resource + route)


def service_at(address: Address) -> Service:
    """Return the conventions for an address given to the `openai` backend."""
    if AZURE.owns(address) and os.environ.get(AZURE.key_variable):
        return AZURE
    if AZURE.owns(address) or _DEPLOYMENTS in address.path:
        return attrs.evolve(OPENAI, header=AZURE.header)
    return OPENAI
