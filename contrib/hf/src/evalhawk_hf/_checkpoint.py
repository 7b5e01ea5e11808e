"""Finds a model in a folder or on the Hugging Face Hub, and tells which exact one it is."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import frozen

from evalhawk_kernel import InputError
from evalhawk_sdk import cache_path, redact
from evalhawk_sdk.internal.records.codec import digest

_MODEL_FILES = (".json", ".safetensors", ".bin", ".txt", ".model", ".jinja", ".py", ".tiktoken")
_MERGE = (
    "Merge it into its base model with peft's merge_and_unload(), save the result and the "
    "tokenizer with save_pretrained(), and name that folder."
)
_SLOW_TO_HASH = 50_000_000  # bytes


@frozen(kw_only=True)
class Checkpoint:
    name: str  # as the user gave it
    location: str  # an absolute folder, or a name on the Hub
    commit: str | None  # loading asks for it, so a later push cannot change a run half-way
    identity: str
    config: dict[str, Any]


def find_checkpoint(name: str, revision: str | None, start: Path) -> Checkpoint:
    """Read the model's config.json, and no weights. Relative folders begin at `start`."""
    folder = (start / Path(name).expanduser()).absolute()
    if name.strip() and folder.is_dir():
        if revision:
            raise InputError(f"{name} is a folder, so it has no revision. Leave that option out.")
        if (folder / "adapter_config.json").is_file() and not (folder / "config.json").is_file():
            raise InputError(f"{name} holds a LoRA adapter, and no whole model. {_MERGE}")
        config = _read_config(folder / "config.json", name)
        identity = _content_of(folder)
        return Checkpoint(
            name=name, location=str(folder), commit=None, identity=identity, config=config
        )
    file = _download_config(name, revision)
    commit = file.parent.name  # the Hub's cache keeps files under snapshots/COMMIT
    return Checkpoint(
        name=name,
        location=name,
        commit=commit,
        identity=f"{name}@{commit}",
        config=_read_config(file, name),
    )


def _download_config(name: str, revision: str | None) -> Path:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision))
    except errors.GatedRepoError as error:
        raise InputError(
            f"{name} is gated. Accept its licence on its Hugging Face page, then set HF_TOKEN."
        ) from error
    except errors.RemoteEntryNotFoundError as error:
        raise InputError(
            f"{name} has no config.json, so it may be a LoRA adapter. {_MERGE}"
        ) from error
    except errors.HFValidationError as error:
        raise InputError(
            f"'{name}' is neither a folder nor a Hugging Face name such as owner/model."
        ) from error
    except Exception as error:
        cause = redact(" ".join(str(error).split()))[:300]
        raise InputError(
            f"{name} is not a folder, and its config.json cannot be fetched from Hugging Face "
            f"({cause}). Check the name and the network, and HF_TOKEN if the model is private."
        ) from error


def _read_config(file: Path, name: str) -> dict[str, Any]:
    try:
        config = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read the config.json of {name} ({error}). "
            "Name a folder that save_pretrained wrote."
        ) from error
    if not isinstance(config, dict):
        raise InputError(f"The config.json of {name} is not an object. Save the model again.")
    return config


def _content_of(folder: Path) -> str:
    try:
        files = sorted(f for f in folder.iterdir() if f.suffix in _MODEL_FILES and f.is_file())
        return digest([(file.name, _sha256(file)) for file in files])
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _sha256(file: Path) -> str:
    """Return the file's hash. That of a large file is cached until its size or times change."""
    stat = file.stat()
    state = digest(str(file.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    note = cache_path("weights") / state
    with suppress(OSError, ValueError):
        if len(known := note.read_text()) == 64:
            return known
    with file.open("rb") as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()
    if stat.st_size >= _SLOW_TO_HASH:
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(found)
    return found
