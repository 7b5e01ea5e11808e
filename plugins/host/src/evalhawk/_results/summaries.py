"""The numbers of a run: counts, metrics, errors and usage for each of its sheets."""

import io
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any, TextIO

import attrs

from evalhawk_kernel import Estimate, EvalhawkError, InputError, Observations, Store
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import count_rows, take
from evalhawk_sdk.internal.measuring.slicing import slices
from evalhawk_sdk.internal.messages.notebook import Block, as_html, estimate_grid
from evalhawk_sdk.internal.messages.numbers import dollars, score

from .._storage.schema import RunRecord, RunStatus
from .all_criteria import ALL_CRITERIA, Measured, Slices, all_pass_results
from .columns import Tally
from .leaderboards import Leaderboard, headline, leaderboard, target_leaderboard
from .money import RunPrices
from .perturbations import with_perturbations
from .result import Result
from .sheets import Sheet, SheetContents
from .tables import Table, result_tables
from .thresholds import Threshold, cannot_hold

_ENOUGH_TO_DIFFER = 4  # fewer identical answers than this prove nothing
_UNHELD = "It cannot be held to that false-positive rate, so do not rank it by these figures."
_MOST_REASONS = 3
_MOST_KEPT = 500_000  # verdicts held for the leaderboard; a larger run's are read again
_PERCENTILES = {f"latency_p{percent}": percent for percent in (50, 95, 99)}

RETRY_HINT = (
    "To retry only the failed calls, or to read the stored replies with a corrected adapter, "
    "repeat the command with --reuse. Add --retry-unparsed to ask again for the unparsed rows."
)


@attrs.frozen(kw_only=True, repr=False)
class Summary:
    """The results of a run."""

    run: str
    status: RunStatus
    threshold: float  # of the judges that have none of their own
    at_fpr: float | None = None  # the false-positive rate for which thresholds were picked
    results: Sequence[Result]
    problem: str | None  # why its numbers cannot be trusted: it ended early or has too many errors
    warnings: Sequence[str]
    across: Sequence[Result] = ()  # over several criteria together, such as the share that pass all
    target: Mapping[str, Any] | None = None  # the app's name, and the tokens and cost it used
    targets: Sequence[Mapping[str, Any]] = ()  # the same for each, when there may be several
    leaderboards: Sequence[Leaderboard] = ()  # of any targets, and then of the judges
    provenance: Mapping[str, Any] = attrs.Factory(dict[str, Any])  # version, commit and dirty
    models: Mapping[str, Sequence[str]] = attrs.Factory(dict)  # as their servers named them
    reused: Sequence[Mapping[str, Any]] = ()  # each with name, what, count, ground and runs
    spent: Mapping[str, Any] | None = None  # what it was billed, as against what its rows cost
    max_errors: float = 0.0  # the share of errors beyond which the run is broken
    left_out: Mapping[str, int] = attrs.Factory(dict[str, int])  # unusable rows, by dataset
    has_extra_metrics: bool = False  # the user asked for some, so they are printed
    store: str | Store | None = attrs.field(default=None, eq=False)  # for `Workspace(store)`

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        fields = attrs.asdict(
            self, recurse=False, filter=attrs.filters.exclude("store", "has_extra_metrics")
        )
        for name in ("results", "across", "leaderboards"):
            fields[name] = [each.to_dict() for each in fields[name]]
        return fields

    def to_frame(self) -> Any:
        """Return a pandas table with the columns of `export --summary`: a line for each metric."""
        return summary_tables(self, as_one=True)[0].to_frame()

    def _repr_html_(self) -> str:
        blocks: list[Block] = [f"Run {self.run}: {self.status}"]
        blocks += [self.problem and f"This run is broken. {self.problem}", *self.warnings]
        blocks += [text for board in self.leaderboards for text in (board.method, board.caution)]
        for result in (*self.results, *self.across):
            counts = ", ".join(f"{name} {n:,}" for name, n in result.counts.items())
            counts += f", threshold {score(result.threshold)}" if result.has_scores else ""
            blocks.append(f"{result.judge} on {result.dataset}, '{result.criterion}': {counts}")
            blocks += [estimate_grid(result.metrics), *result.warnings]
            for column, parts in result.slices.items():
                shown = headline(parts.values())
                sliced = {
                    f"{column} = {value}: {name}": part.metrics[name]
                    for value, part in parts.items()
                    for name in shown
                    if name in part.metrics
                }
                blocks.append(estimate_grid(sliced))
        return as_html(blocks)

    def __repr__(self) -> str:
        buffer = io.StringIO()
        print_tables(self, buffer)
        return buffer.getvalue() + (f"{self.problem}\n" if self.problem else "")


class BrokenRunError(EvalhawkError):
    """A run's numbers cannot be trusted: it ended early, or too many of its rows are errors.

    The run is stored, and `summary` holds its results.
    """

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.summary: Summary = summary

    def __str__(self) -> str:
        causes = (cause for each in self.summary.results for cause in each.first_errors.values())
        first = next((f" The first error is at {cause}" for cause in causes), "")
        return f"The run '{self.summary.run}' is broken. {self.summary.problem}{first}"


def summary_tables(summary: Summary, as_one: bool) -> list[Table]:
    """Return the counts and the metrics, as two tables or as one."""
    about = {
        "run": summary.run,
        "run_status": summary.status,
        "problem": summary.problem,
        "threshold": summary.threshold,
    }
    return result_tables(about, [*summary.results, *summary.across], as_one)


def print_tables(summary: Summary, file: TextIO | None = None, *, details: bool = False) -> None:
    """Print a summary for people, leaderboards first, by default to the terminal."""
    from .._shell import robustness, tables  # rich is slow to import

    out = tables.console(file)
    used = {result.threshold for result in summary.results if result.has_scores}
    differ = len(used) > 1 or bool(summary.at_fpr)
    at = "" if differ else f", threshold {score(min(used, default=summary.threshold))}"
    status = "broken" if summary.problem and summary.status == "complete" else summary.status
    tables.print_heading(f"Run {summary.run}: {status}{at}", summary.targets, out)
    tables.print_reuse(summary.reused, out)
    tables.print_spending(summary.spent, out)
    boards = [board for board in summary.leaderboards if len(board.standings) > 1]
    for board in boards:
        tables.print_leaderboard(
            board, out, with_thresholds=differ, is_broken=bool(summary.problem)
        )
    tables.print_results(summary.results, boards, out, details=details or summary.has_extra_metrics)
    for result in summary.across:
        tables.print_across(result, out)
    robustness.print_perturbations(summary.results, out)


def summarise(
    run: RunRecord,
    sheets: Mapping[Sheet, Threshold],
    metrics: MetricSet,
    by: Sequence[str],
    at_fpr: float | None,
    prices: RunPrices,
) -> Summary:
    unheld = {s: cannot_hold(s, each, at_fpr) for s, each in sheets.items() if each.obstacle}
    if len(unheld) == len(sheets) and unheld:
        raise InputError(" ".join(list(unheld.values())[:_MOST_REASONS]))
    results: list[Result] = []
    across: list[Result] = []
    rivals: dict[tuple[str, str], list[Measured]] = {}
    sliced: dict[str, Slices] = {}  # by dataset
    is_small = sum(sheet.size for sheet in sheets) <= _MOST_KEPT
    for _, group in groupby(sheets, key=lambda sheet: (sheet.dataset, sheet.judge)):
        first, *rest = group
        parts, warnings = _slices(first, by)
        sliced[first.dataset] = parts
        criteria: list[Observations] = []
        for sheet in (first, *rest):
            contents = sheets[sheet].read(sheet)
            rows = contents.observations
            why = sheets[sheet].obstacle
            notes = [*warnings, f"{_UNHELD} {why}"] if why else warnings
            result = _result(sheet, contents, metrics, parts, notes, run)
            results.append(with_perturbations(result, sheet, rows, metrics))
            read = (lambda rows=rows: rows) if is_small else partial(_rows, sheet, sheets[sheet])
            rivals.setdefault((sheet.dataset, sheet.criterion.name), []).append((results[-1], read))
            if rest and metrics.has_across:
                criteria.append(rows)
            del contents, rows  # before the next sheet's are read
        if criteria and (result := _across(first, criteria, metrics, parts)).metrics:
            across.append(result)
    for dataset, parts in sliced.items():
        own = [judges for (name, _), judges in rivals.items() if name == dataset]
        across += all_pass_results(own, metrics, parts)
    targets = [{"name": each["name"], **prices.target_usage(each)} for each in run.targets]
    judge_boards = [
        leaderboard(
            each, metrics, {s.judge for s in unheld if (s.dataset, s.criterion.name) == key}
        )
        for key, each in rivals.items()
    ]
    return Summary(
        run=run.name,
        status=run.status,
        threshold=run.threshold,
        at_fpr=at_fpr,
        results=results,
        across=across,
        leaderboards=[*_target_boards(run, targets, rivals, metrics), *judge_boards],
        problem=_problem(run, results, list(sheets)),
        warnings=list(run.warnings),
        provenance=run.provenance,
        models=run.models,
        reused=run.reused,
        spent=prices.spent(),
        max_errors=run.max_errors,
        left_out={s.dataset.name: s.dataset.left_out for s in run.sheets if s.dataset.left_out},
        target=targets[0] if len(targets) == 1 else None,
        targets=targets,
    )


def _rows(sheet: Sheet, threshold: Threshold) -> Observations:
    return threshold.read(sheet).observations


def _target_boards(
    run: RunRecord,
    targets: Sequence[Mapping[str, Any]],
    measured: Mapping[tuple[str, str], Sequence[Measured]],
    metrics: MetricSet,
) -> Iterator[Leaderboard]:
    by_name = {each["name"]: each for each in targets}  # outputs graded again come without usage
    outputs = {sheet.dataset.name: sheet.dataset for sheet in run.sheets if sheet.dataset.target}
    whose = {name: by_name.get(e.target, {"name": e.target}) for name, e in outputs.items()}
    boards: dict[tuple[str, str, str], list[Measured]] = {}
    for (dataset, criterion), judges in measured.items():
        for each in judges if dataset in outputs else ():
            boards.setdefault((outputs[dataset].source, criterion, each[0].judge), []).append(each)
    for (source, *_), rivals in boards.items():
        yield target_leaderboard(source, rivals, whose, metrics)


def _problem(run: RunRecord, results: Sequence[Result], sheets: Sequence[Sheet]) -> str | None:
    if run.status != "complete":
        return f"The run did not finish. {run.cause or 'It is still going, or it crashed.'}"
    counted = [(each, each.dataset, each.counts) for each in results]
    counted += [
        (each, f"{each.dataset} under {name}", copies["counts"])
        for each in results
        for name, copies in each.perturbed_rows.items()
    ]
    for result, dataset, counts in counted:
        errors, rows = counts["errors"], counts["rows"]
        if errors / rows > run.max_errors:
            return (
                f"{errors:,} of {rows:,} rows are errors for '{result.judge}' on {dataset}, "
                f"more than the {run.max_errors * 100:g}% that --max-errors allows. "
                + _advice(run, sheets[[each is result for each in results].index(True)])
            )
    return None


def _advice(run: RunRecord, sheet: Sheet) -> str:
    """No retry helps where the data itself records that the app failed, as a trace can."""
    recorded = [row.lacks_output for row in sheet.rows() if row.verdict.error]
    if run.targets or not any(recorded):
        return RETRY_HINT
    advice = f"The data records {sum(recorded):,} of them as the app's own failures."
    return advice if all(recorded) else f"{advice} {RETRY_HINT}"


def _slices(sheet: Sheet, by: Sequence[str]) -> tuple[Slices, list[str]]:
    """A column that cannot be sliced by is only a warning, since the run is already paid for."""
    cells, parts, warnings = sheet.cells(by), {}, []
    for column in by:
        try:
            if column in cells:
                parts[column] = slices(column, cells[column])
            else:
                warnings.append(f"No row has a column '{column}' to slice by.")
        except InputError as refusal:
            warnings.append(str(refusal))
    return parts, warnings


def _measured(
    sheet: Sheet, counts: Mapping[str, int], found: Mapping[str, Estimate], metrics: MetricSet
) -> Result:
    return Result(
        dataset=sheet.dataset,
        judge=sheet.judge,
        criterion=sheet.criterion,
        counts=counts,
        metrics=found,
        info={name: metrics.info(name) for name in found},
    )


def _result(
    sheet: Sheet,
    contents: SheetContents,
    metrics: MetricSet,
    parts: Slices,
    notes: Sequence[str],
    run: RunRecord,
) -> Result:
    def measured(rows: Observations) -> Result:
        found = metrics.measure(rows)
        # A benchmark's own rate of labels is of no interest, but an app's is its result.
        is_app = run.target_names and "rate" in found and None not in rows.labels
        if is_app and (by_labels := metrics.estimate(rows, "corrected_rate")):
            found["corrected_rate"] = by_labels
        return attrs.evolve(
            _measured(sheet, count_rows(rows), found, metrics),
            threshold=rows.threshold if tally.threshold is None else tally.threshold,
            has_scores=tally.threshold is not None,
            at_fpr=rows.target_fpr,
        )

    whole, tally = contents.observations, contents.tally
    warnings, usage = [*_identical_answers(sheet, whole), *contents.warnings], _usage(tally)
    if tally.unpriced and usage["cost"] is not None:
        warnings.append(
            f"The cost is unknown: {tally.unpriced:,} row(s) were stored without a price, and the "
            f"others cost {dollars(usage['cost'])}. Multiply the tokens by your prices instead."
        )
        usage["cost"] = None
    return attrs.evolve(
        measured(whole),
        errors=dict(tally.errors),
        first_errors=tally.first_errors,
        usage=usage | {"rows_per_second": run.rows_per_second.get(sheet.judge)},
        paraphrased=tally.paraphrased,
        categories=dict(sorted(tally.categories.items(), key=lambda each: (-each[1], each[0]))),
        slices={
            column: {value: measured(take(whole, rows)) for value, rows in values.items()}
            for column, values in parts.items()
        },
        warnings=[*warnings, *notes],
    )


def _across(
    sheet: Sheet, criteria: Sequence[Observations], metrics: MetricSet, parts: Slices
) -> Result:
    def measured(rows: Sequence[Observations]) -> Result:
        counts, found = {"rows": len(rows[0].statuses)}, metrics.measure_across(rows)
        return attrs.evolve(_measured(sheet, counts, found, metrics), criterion=ALL_CRITERIA)

    sliced = {
        column: {v: measured([take(each, rows) for each in criteria]) for v, rows in values.items()}
        for column, values in parts.items()
    }
    return attrs.evolve(measured(criteria), slices=sliced)


def _usage(tally: Tally) -> dict[str, float | None]:
    usage: dict[str, float | None] = {
        name: tally.usage.get(name) for name in ("input_tokens", "output_tokens", "cost")
    }
    times = latency_percentiles(tally.latencies)
    if tally.batch_size > 1:  # a batch's time says nothing of one request's
        times = {"batch_size": tally.batch_size, "batch_latency_p50": times["latency_p50"]}
    return usage | dict.fromkeys(_PERCENTILES) | times


def latency_percentiles(latencies: Sequence[float]) -> dict[str, float]:
    ordered = sorted(latencies)
    return {
        name: ordered[math.ceil(len(ordered) * percent / 100) - 1]
        for name, percent in _PERCENTILES.items()
        if ordered
    }


def _identical_answers(sheet: Sheet, observations: Observations) -> list[str]:
    """A judge that never sees its input, as through a wrong chat template, answers all alike."""
    decisions = Counter(observations.decisions)
    decisions.pop(None, None)
    labels = set(observations.labels) - {None}
    if sheet._record.is_check and not labels:
        return []  # it has no template, and a sound app passes it on every row
    first = next((score for score in observations.scores if score == score), None)
    same = sum(score == first for score in observations.scores)
    varied = any(score == score and score != first for score in observations.scores)
    advice = "Check with --limit 1 that the judge receives the text."
    if same >= _ENOUGH_TO_DIFFER and not varied:
        return [f"All {same:,} scores are identical ({first:g}), so they rank nothing. {advice}"]
    if len(decisions) == 1 and decisions.total() >= _ENOUGH_TO_DIFFER and labels != set(decisions):
        return [f"All {decisions.total():,} verdicts are identical. {advice}"]
    return []
