"""Reads a task's attached files whole, and refuses those that no model here can be sent."""

from pathlib import Path

import attrs

from evalhawk_kernel import Attachment, InputError

from ._fields import listed
from ._tasklist import Task, Tasklist

_SUFFIXES = {
    "an image": "png jpg jpeg gif webp bmp tif tiff avif",
    "audio": "mp3 wav ogg flac m4a aac opus",
    "a video": "mp4 mov avi mkv webm mpg mpeg",
    "a PDF": "pdf",
    "an office document": "doc docx xls xlsx ppt pptx odt ods odp",
    "an archive": "zip tar gz tgz bz2 xz 7z",
}
_KINDS = {f".{suffix}": kind for kind, names in _SUFFIXES.items() for suffix in names.split()}
_UNSUPPORTED = "the attachment '{}' is {}, and only text and images can be sent; convert it"


class Attachments:
    def __init__(self, tasklist: Tasklist) -> None:
        self._tasklist = tasklist
        self._folders: list[Path] | None = None

    def of(self, task: Task) -> tuple[Attachment, ...]:
        many, one = task.fields.get("attachments"), task.fields.get("attachment")
        if not (many or one):
            return ()
        names = [many] if isinstance(many, str) else listed(many, "attachments")
        names = [name for name in (*names, one) if name]
        if not all(isinstance(name, str) for name in names):
            raise ValueError("each attachment must be the name of a file")
        found = [self._read(name) for name in dict.fromkeys(names)]
        if sum(each.modality == "text" for each in found) < 2:
            return tuple(found)
        return tuple(_delimited(each) if each.modality == "text" else each for each in found)

    def _find(self, name: str) -> Path:
        if self._folders is None:
            self._folders = self._tasklist.matching("task_files_path", "task_files")
        for folder in self._folders:
            if (path := self._tasklist.confined(folder / name)).is_file():
                return path
        place = self._tasklist.info.get("task_files_path") or "task_files"
        raise ValueError(f"the attachment '{name}' is not in {place}; add the file")

    def _read(self, name: str) -> Attachment:
        kind = _KINDS.get(Path(name).suffix.lower(), "")
        if kind not in ("", "an image"):
            raise ValueError(_UNSUPPORTED.format(name, kind))
        try:
            path = self._find(name)
            if kind:
                from evalhawk_files import read_image

                return read_image(path.absolute(), self._tasklist.folder)
            with self._tasklist.text_file(path).open() as file:
                text = file.read()
        except (InputError, OSError) as error:
            raise ValueError(f"the attachment '{name}' cannot be read: {error}") from None
        if "\0" in text or text.startswith("%PDF-"):
            raise ValueError(_UNSUPPORTED.format(name, "not text"))
        return Attachment(modality="text", name=name, text=text)


def _delimited(file: Attachment) -> Attachment:
    return attrs.evolve(file, text=f"[Start of {file.name}]\n{file.text}\n[End of {file.name}]")
