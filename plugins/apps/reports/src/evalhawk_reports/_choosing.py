"""The rows that `export` and `themes` take, by outcome, theme and column."""

from collections.abc import Iterator, Sequence

import attrs

from evalhawk import Run, Summary
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.measuring.observations import scale_points
from evalhawk_sdk.internal.messages.numbers import answer
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from ._filtering import RowFilter
from ._rows import Judged, JudgedRow, column_names, judged_rows
from ._themes import THEME_COLUMN, Themes, load_themes

FAILURE = "failure"
_OUTCOMES = (
    *(FAILURE, "pass", "fail", "said yes", "said no", "unknown", "error", "right", "wrong"),
    *("false positive", "false negative", "wrong class", "unlabelled", "judges disagree"),
)


def _texts(given: str | int | Sequence[str | int]) -> tuple[str, ...]:
    return tuple(map(str, [given] if isinstance(given, str | int) else given))


@attrs.frozen(kw_only=True)
class RowChoice:
    """A row must fit every field. Of several outcomes, themes or values, any will do."""

    outcome: tuple[str, ...] = attrs.field(default=(), converter=_texts)
    theme: tuple[str, ...] = attrs.field(default=(), converter=_texts)  # numbers or titles
    where: tuple[str, ...] = attrs.field(default=(), converter=_texts)  # each COLUMN=VALUE
    judge: str | None = None
    criterion: str | None = None
    dataset: str | None = None

    @property
    def is_everything(self) -> bool:
        return self == RowChoice()

    def rows(
        self, run: Run, summary: Summary, thresholds: Sequence[float] = ()
    ) -> Iterator[tuple[JudgedRow, list[Judged]]]:
        """Yield each chosen row with its verdicts that fit. A mistyped choice is refused."""
        whose, columns = self.whose(run), self._columns(run)
        outcomes, tested = self._outcomes(run), tests_of_judges(run, summary)
        for row in judged_rows(run, thresholds or [each.threshold for each in summary.results]):
            if all(any(each.verdicts(row) for each in values) for values in columns):
                fitting = [
                    each
                    for each in whose.verdicts(row)
                    if not outcomes
                    or not outcomes.isdisjoint(each.outcomes)
                    or (FAILURE in outcomes and _is_failure(row, each, tested))
                ]
                if fitting:
                    yield row, fitting

    def whose(self, run: Run) -> RowFilter:
        """Return the filter for the judge, criterion and dataset."""
        chosen = {}
        for name in ("judge", "criterion", "dataset"):
            if wanted := getattr(self, name):
                known = [str(getattr(sheet, name)) for sheet in run.sheets]
                chosen[name] = _one_of(wanted, known, f"The run '{run.name}' has no {name}")
        return RowFilter(**chosen)

    def _outcomes(self, run: Run) -> set[str]:
        known = list(_OUTCOMES)
        for criterion in (sheet.criterion for sheet in run.sheets):
            known += [f"said {name}" for name in criterion.classes]
            if criterion.scale:
                known += ["rated higher", "rated lower"]
                known += [f"said {answer(each)}" for each in scale_points(criterion.scale)]
        return {_one_of(each, known, "There is no outcome") for each in self.outcome}

    def _columns(self, run: Run) -> list[list[RowFilter]]:
        found: dict[str, list[RowFilter]] = {}
        known = column_names([run]) if self.where else []
        for pair in self.where:
            name, _, value = pair.partition("=")
            if not value.strip():
                raise InputError(f"--where is '{pair}'. Write COLUMN=VALUE.")
            name = _one_of(name, known, f"The run '{run.name}' has no column")
            found.setdefault(name, []).append(RowFilter(column=name, value=value.strip()))
        if self.theme:
            stored = load_themes(run)
            if stored is None:
                raise InputError(
                    f"The run '{run.name}' has no themes yet. Find them with `evalhawk themes`."
                )
            headings = [_heading(stored, each) for each in self.theme]
            found[THEME_COLUMN] = [RowFilter(column=THEME_COLUMN, value=each) for each in headings]
        return list(found.values())


def tests_of_judges(run: Run, summary: Summary) -> set[tuple[str, str]]:
    """Return each dataset and criterion on which the run tests its judges, and not its rows."""
    labelled = (each for each in summary.results if each.is_mostly_labelled and not run.targets)
    return {(each.dataset, each.criterion.name) for each in labelled}


def are_current(themes: Themes, run: Run, summary: Summary) -> bool:
    """Tell whether the same rows would be grouped now. New labels can change which they are."""
    grouped = sorted(position for theme in themes.themes for position in theme.positions)
    chosen = RowChoice(**themes.choice).rows(run, summary, themes.thresholds)
    return grouped == [row.position for row, _ in chosen]


def _is_failure(row: JudgedRow, verdict: Judged, tested: set[tuple[str, str]]) -> bool:
    """A judge under test fails by being wrong. Otherwise the row fails, and a label outranks it."""
    criterion, label = verdict.criterion, verdict.row.label
    if (row.dataset, criterion.name) in tested:
        return "wrong" in verdict.outcomes
    if isinstance(label, bool) and criterion.good is not None:
        return label != criterion.good
    return "fail" in verdict.outcomes


def _one_of(wanted: str, known: Sequence[str], lacking: str) -> str:
    def plain(name: str) -> str:
        return name.strip().casefold().replace("-", " ").replace("_", " ")

    for name in known if wanted not in known else [wanted]:
        if plain(name) == plain(wanted):
            return name
    raise InputError(f"{lacking} '{wanted}'. {did_you_mean(wanted, known)}")


def _heading(themes: Themes, wanted: str) -> str:
    for theme in themes.themes:
        if wanted.strip().casefold() in (str(theme.number), theme.title.casefold()):
            return theme.heading
    known = "; ".join(theme.heading for theme in themes.themes) or "none"
    raise InputError(f"There is no theme '{wanted}'. Give the number of one of these: {known}.")
