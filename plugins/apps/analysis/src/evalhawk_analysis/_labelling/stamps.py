"""The stamp on each row of a sample's file, which leads back to the stored sample."""

from functools import cached_property
from itertools import takewhile

from evalhawk import Run, Sheet
from evalhawk.internal import DrawnSample
from evalhawk_kernel import Design, InputError
from evalhawk_sdk.internal.records.codec import digest

from .drawing import ranked_rows, verdict_of

_LENGTH = 8


def stamp_of(run: Run, sheet: Sheet, design: Design, seed: int, sample: str) -> str:
    """Beside the sample's key, it holds what another store needs to accept the same draw."""
    return f"{design} {sheet.question_key[:_LENGTH]} {_basis(run, sheet, design)} {seed} {sample}"


def _basis(run: Run, sheet: Sheet, design: Design) -> str:
    """Identify what a sample is drawn from: the rows, and for a draw by verdict the verdicts."""
    verdicts = sheet.rows() if design == "by-verdict" else ()
    total = sum(int(digest(row.content, verdict_of(run, row)), 16) for row in verdicts)
    return digest(sheet.population, str(total))[:_LENGTH]


class StampReader:
    """Tells how a file's rows were drawn.

    A `design` that the user states overrules a stamp, except on the exported rows of no sample.
    """

    def __init__(self, run: Run, sheet: Sheet, design: Design | None) -> None:
        self._run, self._sheet = run, sheet
        self._design: Design | None = design
        self._read: dict[str, tuple[Design | None, str]] = {"picked": ("picked", "")}
        self.seeds: dict[str, int] = {}  # of the random samples that another store has, by key
        self.warnings: set[str] = set()

    def read(self, stamp: str) -> tuple[Design | None, str]:
        """Return the design, and the key of the stored sample if there is one."""
        if stamp not in self._read:
            words = stamp.lower().split()
            self._read[stamp] = self._meaning(words) if words else (self._design, "")
        return self._read[stamp]

    def _meaning(self, words: list[str]) -> tuple[Design | None, str]:
        sample = dict(self._sheet.samples(words[-1:])).get(words[-1])
        if sample and self._design in (None, sample.design):
            return sample.design, words[-1]
        if self._design and self._design != words[0]:
            return self._design, ""
        match words:
            case [_, question, _, _, _] if question != self._sheet.question_key[:_LENGTH]:
                if not self._design:
                    raise InputError(
                        f"This sample was drawn for another question than '{self._run.name}' asks. "
                        "Name the run and criterion that it was drawn from. If its answers hold "
                        "for this question too, say how its rows were drawn with --design."
                    )
            case ["random", _, basis, seed, _] if seed.removeprefix("-").isdecimal():
                if basis == _basis(self._run, self._sheet, "random"):
                    self.seeds[words[-1]] = int(seed)
                    return "random", words[-1]
            case ["by-verdict", _, basis, _, _] if self._distinct_contents:
                if basis == _basis(self._run, self._sheet, "by-verdict"):
                    return "by-verdict", ""
            # Release 1.0 drew contents, and stored no sample.
            case ["random" | "by-verdict" as design, basis] if self._distinct_contents:
                verdicts = (self._sheet.fingerprint, self._run.threshold)
                drawn_by = verdicts if design == "by-verdict" else None
                if basis == digest(self._distinct_contents, drawn_by)[:12]:
                    return design, ""
            case _:
                pass
        if not self._design:
            self.warnings.add(
                f"This sample was not drawn from these rows of '{self._run.name}', so its design "
                "here is 'picked'. Name the run that it was drawn from."
            )
        return self._design or "picked", ""

    def sample_asking(self, contents: set[str], design: Design | None) -> DrawnSample | None:
        """Return a stored sample whose file starts with these, in case its stamps were cut off."""
        for _, sample in self._sheet.samples() if len(contents) < self._sheet.size else ():
            if sample.design == design and len(sample.rows) > len(contents):
                asked = list(dict.fromkeys(content for content, _ in sample.rows))
                if contents.issuperset(asked[: len(contents)]) and len(asked) >= len(contents):
                    return sample
        return None

    def drawn_again(self, contents: set[str], seed: int) -> list[tuple[str, int]]:
        """Return the stretch of a seed's order that asked for these, with its copies."""
        ranked = ((r.rank, r.row.content, r.copy) for r in ranked_rows([self._sheet], seed))
        order = [(content, copy) for _, content, copy in sorted(ranked)]
        firsts = {order[at][0]: at for at in reversed(range(len(order)))}
        places, known = [firsts[each] for each in contents], contents | self._sheet.answered()
        copies = takewhile(lambda row: row[0] in known, order[max(places) :])
        return [*order[min(places) : max(places)], *copies]

    @cached_property
    def _distinct_contents(self) -> list[str]:
        """The rows' contents in order of value, or none if some rows are identical."""
        contents = sorted(self._sheet.contents())
        return contents if len(set(contents)) == len(contents) else []
