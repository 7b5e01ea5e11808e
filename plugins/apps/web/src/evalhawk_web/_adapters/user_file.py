"""Changes one entry of the user's adapter file, and keeps the other entries and the comments."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml.error import YAMLError

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.codec import digest
from evalhawk_sdk.internal.records.globs import matches

from .._responses import ConflictError
from .document import Document, merged
from .fields import MAPPING, OTHER, to_entry, to_fields
from .files import replace_text, text_of
from .yaml_text import as_node, comments_in, dumped_part, loaded_part, parse_yaml

_MAPPING_DEPTH = 3  # under the glob, `output` and `mapping`


class AdapterFile:
    """The file as it is at this moment."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stored = text_of(path)
        self._text = self._stored.replace("\r\n", "\n")
        if self._text and not self._text.endswith("\n"):
            self._text += "\n"
        self.entries: dict[str, Any] = parse_yaml(self._stored, str(path)) or {}
        if not isinstance(self.entries, dict) or None in self.entries:
            raise InputError(f"{path} must map model names or globs to adapters.")

    def first_match(self, model: str) -> str | None:
        return next((glob for glob in self.entries if matches(model, glob)), None)

    def stamp(self, glob: str) -> str:
        """Return text that changes when the entry does, and is empty when there is none."""
        return digest(repr(self.entries[glob])) if glob in self.entries else ""

    def fields(self, glob: str) -> dict[str, str]:
        """Return the entry as the editor's boxes, the mapping with its comments."""
        fields = to_fields(self.entries[glob])
        if fields[MAPPING] and "#" in self._text:
            document = Document(self._text)
            node = document.entries[glob]["output"]["mapping"]
            text = dumped_part(node, _MAPPING_DEPTH, document.indents(glob))
            if _reads_as(text, self.entries[glob]["output"]["mapping"]):
                fields[MAPPING] = text
        return fields

    def save(self, glob: str, fields: Mapping[str, str], *, model: str, stamp: str) -> None:
        """Put the entry where it applies to `model`. `stamp` is the entry's, as it was read."""
        self._check(glob, stamp)
        entry, order = to_entry(fields), list(self.entries)
        shown = self.fields(glob)[MAPPING] if glob in self.entries else ""
        typed = fields.get(MAPPING, "")
        rivals = (g for g in order if matches(model, g) or matches(glob, g))
        rival = next(rivals, None)
        if rival != glob:
            order = [each for each in order if each != glob]
            order.insert(len(order) if rival is None else order.index(rival), glob)
        wanted = {each: entry if each == glob else self.entries[each] for each in order}

        def edit(document: Document) -> None:
            old = document.entries.get(glob)
            node = merged(old, self.entries[glob], entry) if old else as_node(entry)
            if typed != shown and comments_in(typed + "\n" + shown) and parse_yaml(typed, ""):
                node["output"].ca.items.pop("mapping", None)
                indents = document.indents(glob)
                node["output"]["mapping"] = loaded_part(typed, _MAPPING_DEPTH, indents)
            document.put(glob, node, order.index(glob))
            # A comment that has no value left to stand by goes above the entry.
            erased, written = comments_in(shown), document.text()
            kept = [each for each in comments_in(self._text) if each not in erased]
            kept += comments_in(typed) + comments_in(fields.get(OTHER, ""))
            lost = "".join(f"{each}\n" for each in kept if each not in written)
            document.above[glob] = document.above.get(glob, "") + lost

        self._write(wanted, edit)

    def remove(self, glob: str, *, stamp: str) -> None:
        self._check(glob, stamp)
        wanted = {each: entry for each, entry in self.entries.items() if each != glob}
        self._write(wanted, lambda document: document.remove(glob))

    def _check(self, glob: str, stamp: str) -> None:
        if stamp == self.stamp(glob):
            return
        cause = f"'{glob}' has changed in" if stamp else f"'{glob}' is already in"
        raise ConflictError(
            f"{cause} {self.path}, so nothing was saved. Open it in another tab to see it as it "
            "is now, and make your change there."
        )

    def _write(self, wanted: dict[str, Any], edit: Callable[[Document], None]) -> None:
        """Write the edited file only if a run would read it as exactly the entries wanted."""
        try:
            edit(document := Document(self._text))
            texts = (write() for write in (document.text, document.rewritten))
            text = next((each for each in texts if _reads_as(each, wanted)), None)
        except YAMLError:
            text = None
        if text is None:
            raise InputError(
                f"That would change other entries of {self.path}, which may share parts of this "
                "one through YAML anchors. Nothing was saved: edit the file by hand."
            )
        if "\r\n" in self._stored:
            text = text.replace("\n", "\r\n")
        replace_text(self.path, text, was=self._stored)


def _reads_as(text: str, wanted: dict[str, Any]) -> bool:
    try:
        found = parse_yaml(text, "") or {}
    except InputError:
        return False
    return found == wanted and list(found) == list(wanted)
