"""The stamp on each row of a sample's file, which leads back to the stored sample."""

from functools import cached_property

from evalhawk import Run, Sheet
from evalhawk_kernel import Design, InputError
from evalhawk_sdk.internal.records.codec import digest

_QUESTION_LENGTH = 8


def stamp_of(sheet: Sheet, design: Design, sample: str) -> str:
    return f"{design} {sheet.question_key[:_QUESTION_LENGTH]} {sample}"


class StampReader:
    """Tells how a file's rows were drawn. A `design` that the user states overrules a stamp."""

    def __init__(self, run: Run, sheet: Sheet, design: Design | None) -> None:
        self._run, self._sheet, self._design = run, sheet, design
        self.samples = sheet.samples()
        self.warnings: set[str] = set()

    def read(self, stamp: str) -> tuple[Design | None, str]:
        """Return the design, and the key of the stored sample if there is one."""
        words = stamp.lower().split()
        sample = self.samples.get(words[-1]) if words else None
        if sample and self._design in (None, sample.design):
            return sample.design, words[-1]
        if self._design or not words:
            return self._design, ""
        if len(words) == 3 and words[1] != self._sheet.question_key[:_QUESTION_LENGTH]:
            raise InputError(
                f"This sample was drawn for another question than '{self._run.name}' asks. Name "
                "the run and criterion that it was drawn from. If its answers hold for this "
                "question too, say how its rows were drawn with --design."
            )
        if design := self._released.get(" ".join(words)):
            return design, ""
        self.warnings.add(
            f"This sample was not drawn from these rows of '{self._run.name}' in this store, so "
            "its design here is 'picked'. Name the run that it was drawn from."
        )
        return "picked", ""

    @cached_property
    def _released(self) -> dict[str, Design]:
        """The stamps in the files of release 1.0, which drew contents and stored no sample."""
        contents = sorted(self._sheet.contents())
        if len(set(contents)) < len(contents):
            return {}
        verdicts = (self._sheet.fingerprint, self._run.threshold)
        return {
            f"random {digest(contents, None)[:12]}": "random",
            f"by-verdict {digest(contents, verdicts)[:12]}": "by-verdict",
        }
