"""Lists and downloads a dataset repository's files, and remembers them for use offline."""

import json
import os
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import InputError
from evalhawk_sdk import cache_path, current_run, redact, register_secret
from evalhawk_sdk.internal.records.codec import digest

from .._cache import save

_TIMEOUT_SECONDS = 30


class NoSuchRevision(InputError):
    """The dataset exists, but that branch, tag or commit does not."""


@attrs.frozen(kw_only=True)
class Snapshot:
    """One commit of a dataset."""

    repository: str
    commit: str
    files: list[str]
    card: dict[str, Any]  # the metadata at the top of its README

    def download(self, file: str) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            # Given a commit, the library serves a cached file without any request.
            path = hf_hub_download(
                self.repository,
                file,
                repo_type="dataset",
                revision=self.commit,
                cache_dir=cache_path("hub"),
                endpoint=_endpoint(),
            )
        except Exception as error:
            raise _explained(error, self.repository, f"download {file} of") from error
        return Path(path)


def open_snapshot(repository: str, revision: str | None) -> Snapshot:
    from huggingface_hub import HfApi, get_token

    if token := get_token():
        register_secret(token)
    record = cache_path("hub") / "listings" / f"{digest(_endpoint(), repository, revision)}.json"
    remembered = _recall(record)
    if remembered and remembered.commit == revision:
        return remembered
    try:
        info = HfApi(endpoint=_endpoint()).dataset_info(
            repository, revision=revision, timeout=_TIMEOUT_SECONDS
        )
    except Exception as error:
        if remembered is None or 400 <= _status(error) < 429:
            raise _explained(error, repository, "list") from error
        current_run().warn(
            f"The Hub cannot be reached, so hf:{repository} is read from the cache, at commit "
            f"{remembered.commit[:12]}."
        )
        return remembered
    if not info.sha:
        raise InputError(f"The Hub named no commit for hf:{repository}. Check HF_ENDPOINT.")
    snapshot = Snapshot(
        repository=repository,
        commit=info.sha,
        files=sorted(sibling.rfilename for sibling in info.siblings or ()),
        card=info.card_data.to_dict() if info.card_data else {},
    )
    content = json.dumps(attrs.asdict(snapshot), default=str).encode()
    save(record, content)
    save(record.with_stem(digest(_endpoint(), repository, snapshot.commit)), content)
    return snapshot


def _endpoint() -> str | None:
    """The library reads this variable only when it is first imported."""
    return os.environ.get("HF_ENDPOINT", "").rstrip("/") or None


def _recall(record: Path) -> Snapshot | None:
    try:
        return Snapshot(**json.loads(record.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _status(error: Exception) -> int:
    return getattr(getattr(error, "response", None), "status_code", 0)


def _explained(error: Exception, repository: str, action: str) -> InputError:
    from huggingface_hub import errors

    name = f"hf:{repository}"
    if isinstance(error, errors.GatedRepoError):
        return InputError(
            f"{name} is gated. Accept its terms on its Hub page, and set HF_TOKEN to a token of "
            "that account."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return NoSuchRevision(f"{name} has no such revision. Give a branch, a tag or a commit.")
    if isinstance(error, errors.RepositoryNotFoundError):
        return InputError(
            f"The Hub has no dataset {repository}, or it is private. Check the name, or set "
            "HF_TOKEN to a token that can read it."
        )
    if _status(error) in (401, 403):
        return InputError(f"The Hub refused access to {name}. Check HF_TOKEN and its permissions.")
    cause = redact(f"{type(error).__name__}: {error}").splitlines()[0]
    return InputError(
        f"Cannot {action} {name} ({cause}). Check the connection, HF_ENDPOINT and HF_HUB_OFFLINE."
    )
