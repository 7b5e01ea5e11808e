"""Works out which of a repository's files make up each config and split."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean

Splits: TypeAlias = dict[str, list[str]]

_READABLE = re.compile(r"\.(parquet|xlsx|(csv|tsv|jsonl|ndjson|json)(\.gz)?)$", re.IGNORECASE)
_NOT_DATA = re.compile(r"(^|/)(\.|__|(dataset_infos?|dataset_dict|config|state)\.json$)")
_SHARD = re.compile(r"data/(\w+)-\d{5}-of-\d{5}[^/]*")
_SPLIT_WORDS = {
    "train": {"train", "training"},
    "validation": {"validation", "valid", "val", "dev"},
    "test": {"test", "testing", "eval", "evaluation"},
}
_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def is_readable(file: str) -> bool:
    return bool(_READABLE.search(file))


def listed(value: Any) -> list[Any]:
    """A card may give one item where a list is allowed."""
    return value if isinstance(value, list) else [] if value is None else [value]


def matching(files: Sequence[str], globs: Sequence[str], folder: str = "") -> list[str]:
    patterns = [_pattern(posixpath.normpath(posixpath.join(folder, glob))) for glob in globs]
    found = (file for pattern in patterns for file in files if pattern.fullmatch(file))
    return list(dict.fromkeys(found))


def declared_configs(card: Mapping[str, Any], files: Sequence[str]) -> dict[str, Splits]:
    """Follow the card's `configs`, or else the names of the files."""
    data = [file for file in files if not _NOT_DATA.search(file) and not file.endswith(".md")]
    configs = {str(c["config_name"]): _splits(c, data) for c in listed(card.get("configs"))}
    return configs or {"default": _by_name(data)}


def default_config(card: Mapping[str, Any]) -> str:
    marked = (str(c["config_name"]) for c in listed(card.get("configs")) if c.get("default"))
    return next(marked, "default")


def converted_configs(files: Sequence[str]) -> dict[str, Splits]:
    """Read the Hub's own Parquet export, which is laid out as CONFIG/SPLIT/0000.parquet."""
    configs: dict[str, Splits] = {}
    for file in matching(files, ["*/*/*.parquet"]):
        config, split, _ = file.split("/")
        configs.setdefault(config, {}).setdefault(re.sub(r"-part\d+$", "", split), []).append(file)
    return configs


def choose(owner: str, option: str, given: str | None, usual: str, choices: Sequence[str]) -> str:
    if given is not None:
        if given not in choices:
            raise InputError(f"{owner} has no {option} '{given}'. {did_you_mean(given, choices)}")
        return given
    if usual in choices or len(choices) == 1:
        return usual if usual in choices else choices[0]
    raise InputError(
        f"{owner} has the {option}s {', '.join(choices)}. "
        f"Choose one with --data-option {option}=NAME."
    )


def _splits(config: Mapping[str, Any], files: Sequence[str]) -> Splits:
    folder, declared = config.get("data_dir") or "", config.get("data_files")
    if not declared:
        return _by_name(matching(files, ["**"], folder), folder)
    if isinstance(declared, dict):
        globs = declared
    elif all(isinstance(each, dict) for each in listed(declared)):
        globs = {each["split"]: each["path"] for each in declared}
    else:
        globs = {"train": declared}
    return {str(split): matching(files, listed(glob), folder) for split, glob in globs.items()}


def _by_name(files: Sequence[str], folder: str = "") -> Splits:
    """Shard names decide first, then folder names, then file names, as on the Hub."""
    paths = {file: posixpath.relpath(file, folder or ".") for file in files if is_readable(file)}
    splits: Splits = {}
    for file, path in paths.items():
        if shard := _SHARD.fullmatch(path):
            splits.setdefault(shard[1], []).append(file)
    for part in (posixpath.dirname, posixpath.basename):
        if splits:
            break
        for file, path in paths.items():
            words = set(re.split(r"[-._ /0-9]", part(path)))
            for split, usual in _SPLIT_WORDS.items():
                if words & usual:
                    splits.setdefault(split, []).append(file)
    return splits or {"train": list(paths)}


def _pattern(glob: str) -> re.Pattern[str]:
    def translate(part: str) -> str:
        if re.fullmatch(r"\[!?[\w-]+\]", part):
            return part.replace("!", "^")
        return _WILDCARDS.get(part) or re.escape(part)

    return re.compile("".join(map(translate, re.split(r"(\*\*/?|[*?]|\[!?[\w-]+\])", glob))))
