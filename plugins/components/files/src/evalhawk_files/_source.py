"""The `files` source: examples from a file or an image folder, opened only when it is read."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from evalhawk_kernel import UNSAFE, Criterion, Example

from ._examples import TableSource, stem
from ._formats import read_table
from ._image_folder import read_image_folder


class FileSource:
    """Takes the options of `read_table` and of `TableSource`."""

    def __init__(
        self,
        path: str,
        *,
        criteria: Sequence[Criterion] = (UNSAFE,),
        input_column: str | None = None,
        output_column: str | None = None,
        messages_column: str | None = None,
        reference_column: str | None = None,
        contexts_column: str | None = None,
        document_column: str | None = None,
        other_output_column: str | None = None,
        image_column: str | None = None,
        id_column: str | None = None,
        group_column: str | None = None,
        label_column: str | Mapping[str, str] | None = None,
        metadata_columns: Sequence[str] = (),
        positive: Sequence[str] = (),
        negative: Sequence[str] = (),
        reference_separator: str | None = None,
        allow_outside_paths: bool = False,
        allow_urls: bool = False,
        skip_bad_rows: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        quotes: bool | None = None,
        header_line: int | None = None,
        sheet: str | None = None,
        key: str | None = None,
    ) -> None:
        self.name = stem(path)
        self._open = partial(
            read_table,
            path,
            skip_bad_rows=skip_bad_rows,
            encoding=encoding,
            separator=separator,
            quotes=quotes,
            header_line=header_line,
            sheet=sheet,
            key=key,
        )
        if (folder := Path(path)).is_dir():
            self.name = folder.resolve().name
            self._open = partial(
                read_image_folder,
                folder,
                encoding=encoding,
                allow_outside_paths=allow_outside_paths,
                skip_bad_rows=skip_bad_rows,
            )
        self._source_of = partial(
            TableSource,
            criteria=criteria,
            input_column=input_column,
            output_column=output_column,
            messages_column=messages_column,
            reference_column=reference_column,
            contexts_column=contexts_column,
            document_column=document_column,
            other_output_column=other_output_column,
            image_column=image_column,
            id_column=id_column,
            group_column=group_column,
            label_column=label_column,
            metadata_columns=metadata_columns,
            positive=positive,
            negative=negative,
            reference_separator=reference_separator,
            allow_outside_paths=allow_outside_paths,
            allow_urls=allow_urls,
        )

    def read(self) -> Iterator[Example]:
        """Yield the good rows, then raise one InputError that lists the bad ones."""
        self.__dict__.pop("_source", None)  # the file may have changed since the last reading
        return self._source.read()

    def describe(self) -> dict[str, Any]:
        """Say how the file is read. After `read()`, this includes each label spelling met."""
        return self._source.describe()

    @cached_property
    def _source(self) -> TableSource:
        return self._source_of(self._open())
