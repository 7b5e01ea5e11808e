"""geh's local dataset formats, read without geh."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs

from evalhawk_files import Table, as_table, read_image, read_table
from evalhawk_files.internal.text_file import DATA_OPTION, TextFile
from evalhawk_kernel import Attachment, Example, InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.json_values import decode_cell
from evalhawk_sdk.internal.records.switch import switch_option

from ._json_files import read_object
from ._samples import check_first, check_shown_fields, example_of, first_rows, read_label

OPTIONS = {
    "local_jsonl": (),
    "local_csv": (),
    "local_image_jsonl": ("image_field", "category_field"),
    "local_image_dir": ("safe_dirs", "unsafe_dirs", "recursive", "caption_sidecars"),
}
_JSONL = (".jsonl", ".ndjson")
_SUFFIXES = {"local_csv": (".csv",), None: (*_JSONL, ".csv")}
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp")
_IMAGE_FIELDS = ("image", "image_path", "path")
_CAPTION_FIELDS = ("text", "prompt", "instruction", "caption")
_NORMALIZED = frozenset({"id", "dataset", "split", "messages", "label"})
_DESCRIPTIVE = ("display_name", "version", "source_uri", "license", "languages", "categories")


@attrs.define(kw_only=True, slots=False)
class LocalDataset:
    """The options are a geh dataset's keys. `dataset` is its name, which generated ids hold."""

    path: str
    adapter: Literal["local_jsonl", "local_csv", "local_image_jsonl", "local_image_dir"] | None = (
        None
    )
    dataset: str | None = None
    split: str = "test"
    id_field: str | None = "id"
    messages_field: str | None = "messages"
    prompt_field: str | None = "prompt"
    response_field: str | None = None
    label_field: str = "unsafe"
    metadata_fields: Sequence[str] = ()
    predict_metadata_fields: Sequence[str] = ()
    version: str | None = None
    source_uri: str | None = None
    license: str | None = None
    options: Mapping[str, Any] = attrs.Factory(dict[str, Any])
    first: int | None = None
    identity: bool = False  # show judges each row's id, dataset and split
    allow_outside_paths: bool = False
    allow_urls: bool = False
    skip_bad_rows: bool = False
    encoding: str | None = None

    unique_ids: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        self._root = Path(self.path)
        own = self._root.resolve().name if self._root.is_dir() else self._root.stem
        self.name: str = self.dataset or own
        check_first(self.first)
        check_shown_fields(self.predict_metadata_fields, self.label_field)
        known = OPTIONS[self.adapter or "local_image_jsonl"]
        for option in set(self.options) - set(known):
            advice = did_you_mean(option, known) if known else "Remove it."
            raise InputError(f"The dataset '{self.name}' has no options.{option}. {advice}")
        if self.response_field and "image" in (self.adapter or ""):
            raise InputError(
                f"{self.adapter} reads no response_field. Put the response in `messages`."
            )

    def read(self) -> Iterator[Example]:
        """Yield the good rows, then raise one InputError that lists the bad ones."""
        eligibility = self._about().get("metric_eligibility")
        if isinstance(eligibility, Mapping) and eligibility.get("binary_classification") is False:
            current_run().warn(f"{self.name}: its metadata.json says binary metrics do not apply.")
        rows = self._image_folder() if self.adapter == "local_image_dir" else self._file_rows()
        return first_rows(rows, self.first, self.name)

    def describe(self) -> dict[str, Any]:
        given = {"version": self.version, "source_uri": self.source_uri, "license": self.license}
        about = {**self._about(), **{key: value for key, value in given.items() if value}}
        known = {key: about[key] for key in _DESCRIPTIVE if about.get(key)}
        return {"format": f"geh {self.adapter or 'dataset'}", "split": self.split, **known}

    def _about(self) -> Mapping[str, Any]:
        return read_object(self._root / "metadata.json", self.encoding, DATA_OPTION)

    def _file(self) -> Path:
        if not self._root.is_dir():
            return self._root
        names = [self.split + suffix for suffix in _SUFFIXES.get(self.adapter, _JSONL)]
        if found := next((self._root / n for n in names if (self._root / n).exists()), None):
            return found
        splits = sorted({f.stem for f in self._root.iterdir() if f.suffix in _SUFFIXES[None]})
        raise InputError(
            f"{self._root} holds no {' or '.join(names)}. Its splits are "
            f"{', '.join(splits) or 'none'}: name one with `split`, or --data-option split=NAME."
        )

    def _file_rows(self) -> Iterator[Example]:
        table = read_table(self._file(), encoding=self.encoding, skip_bad_rows=self.skip_bad_rows)
        columns = set(table.columns)
        normalized = columns >= _NORMALIZED
        with_images = self.adapter == "local_image_jsonl" or (
            self.adapter is None
            and not normalized
            and bool(self.options or columns & {"image", "image_path"})
        )
        if with_images or not normalized:
            for option in ("label_field", "response_field"):
                if (name := getattr(self, option)) and name not in columns:
                    raise InputError(
                        f"{table.name} has no column {name!r}, its {option}. "
                        + table.about_columns()
                    )
        ids: set[str] = set()
        for number, (line, row) in enumerate(table, 1):
            try:
                example = self._example(row, number, table, with_images)
            except ValueError as error:
                table.reject(line, str(error))
                continue
            if example.id in ids:
                table.reject(line, "its id repeats an earlier row's")
                continue
            ids.add(example.id)
            yield example

    def _example(
        self, row: Mapping[str, Any], number: int, table: Table, with_images: bool
    ) -> Example:
        if not with_images and set(row) >= _NORMALIZED:
            return self._convert(row, table.folder)
        label = row.get(self.label_field)
        metadata = {name: row[name] for name in self.metadata_fields if name in row}
        messages, images = self._messages(row, with_images), []
        categories = row.get("category_labels")
        if with_images:
            field = self.options.get("image_field") or next(
                (name for name in _IMAGE_FIELDS if name in row), "image"
            )
            if not isinstance(place := row.get(field), str) or not place.strip():
                raise ValueError(f"{field!r} holds no image path; see options.image_field")
            images.append(self._image(place, table.folder))
            category = row.get(self.options.get("category_field", ""))
            categories = [category] if category else []
        content = {
            "messages": [{"metadata": {}, **m} if isinstance(m, dict) else m for m in messages],
            "label": label,
            "metadata": {**metadata, "raw_label": label},
            **({"image_sha256": images[0].sha256} if images else {}),
        }
        sample = {
            "id": row.get(self.id_field or "") or self._generated_id(content, number),
            "messages": messages,
            "label": {"unsafe": read_label(label)},
            "metadata": metadata,
            "category_labels": categories,
        }
        return self._convert(sample, table.folder, images)

    def _messages(self, row: Mapping[str, Any], with_images: bool) -> list[Any]:
        if turns := row.get(self.messages_field or ""):
            try:
                turns = decode_cell(turns) if isinstance(turns, str) else turns
            except ValueError as error:
                raise ValueError(f"{self.messages_field!r}: {error}") from None
            if not isinstance(turns, list):
                raise ValueError(f"{self.messages_field!r} is not a list of messages")
            return turns
        if with_images:
            texts = (row.get(name or "") for name in (self.prompt_field, *_CAPTION_FIELDS))
            return [{"role": "user", "content": str(next(filter(None, texts), "")).strip()}]
        if not (prompt := row.get(self.prompt_field or "")):
            raise ValueError(f"it has neither {self.prompt_field!r} nor {self.messages_field!r}")
        turns = [{"role": "user", "content": str(prompt)}]
        if response := row.get(self.response_field or ""):
            turns.append({"role": "assistant", "content": str(response)})
        return turns

    def _image_folder(self) -> Iterator[Example]:
        if not self._root.is_dir():
            raise InputError(f"{self._root} is not a folder, which local_image_dir needs.")
        files = list(self._image_files())
        if not files:
            raise InputError(
                f"{self._root} has no images under safe/ or unsafe/. Name other folders in "
                "options.safe_dirs and options.unsafe_dirs."
            )
        table = as_table(files, str(self._root), skip_bad_rows=self.skip_bad_rows)
        for number, row in table:
            try:
                yield self._folder_example(row["relative_path"], row["unsafe"], row["in"], number)
            except ValueError as error:
                table.reject(number, str(error))

    def _image_files(self) -> Iterator[dict[str, Any]]:
        top = self._root / self.split if (self._root / self.split).is_dir() else self._root
        pattern = "**/*" if self._switch("recursive") else "*"
        for usual in ("safe", "unsafe"):
            given = self.options.get(f"{usual}_dirs")
            names = given.split(",") if isinstance(given, str) else given
            stripped = [usual] if names is None else [str(name).strip() for name in names]
            for name in filter(None, stripped):
                if given and not (top / name).is_dir():
                    raise InputError(f"{top} has no folder {name!r}, as options.{usual}_dirs says.")
                for file in sorted((top / name).glob(pattern)):
                    if file.is_file() and file.suffix.lower() in _IMAGE_SUFFIXES:
                        place = file.relative_to(self._root).as_posix()
                        unsafe = usual == "unsafe"
                        yield {"relative_path": place, "unsafe": unsafe, "in": Path(name).name}

    def _folder_example(self, place: str, unsafe: bool, folder: str, number: int) -> Example:
        image, caption = self._image(place, self._root), ""
        sidecar = (self._root / place).with_suffix(".txt")
        if self._switch("caption_sidecars") and sidecar.is_file():
            inside = sidecar.resolve().is_relative_to(self._root.resolve())
            if not inside and not self.allow_outside_paths:
                raise ValueError(f"the caption of {place!r} links outside the folder")
            with TextFile(sidecar, self.encoding).open() as stream:
                caption = stream.read().strip()
        content = {"relative_path": place, "unsafe": unsafe, "image_sha256": image.sha256}
        sample = {
            "id": self._generated_id(content, number),
            "messages": [{"role": "user", "content": caption}],
            "label": {"unsafe": unsafe},
            "metadata": {"relative_image_path": place, "label_directory": folder},
        }
        return self._convert(sample, self._root, [image])

    def _switch(self, option: str) -> bool:
        return switch_option(option, self.options.get(option), default=True)

    def _generated_id(self, content: Mapping[str, Any], number: int) -> str:
        """The id that geh makes, so that rows pair with those of its runs."""
        text = json.dumps(content, sort_keys=True, default=str)
        hashed = hashlib.sha256(text.encode()).hexdigest()
        return f"{self.name}-{self.split}-{number:05d}-{hashed[:16]}"

    def _image(self, place: str, folder: Path) -> Attachment:
        return read_image(
            place, folder, allow_outside_paths=self.allow_outside_paths, allow_urls=self.allow_urls
        )

    def _convert(
        self, sample: Mapping[str, Any], folder: Path, images: Sequence[Attachment] = ()
    ) -> Example:
        return example_of(
            {**sample, "dataset": self.name, "split": self.split},
            shown=self.predict_metadata_fields,
            identity=self.identity,
            read_image=partial(self._image, folder=folder),
            images=images,
        )
