"""Says in plain sentences what a board shows, and how far its data support that."""

from collections import Counter
from collections.abc import Sequence
from math import comb

from attrs import frozen
from markupsafe import Markup

import evalhawk_stats as stats
from evalhawk_kernel import Criterion, Estimate

from .boards import Board, Entry, is_mostly_labelled
from .wording import change, count, figure, in_sentence, percent, prose, quoted, unit

_RISK = 0.05


@frozen(kw_only=True)
class Finding:
    headline: Markup
    sentences: Sequence[Markup]
    details: Sequence[Markup] = ()  # a second paragraph
    badge: str = ""
    tone: str = ""
    bars: Sequence[tuple[str, Estimate]] = ()  # shares, by title


def findings(board: Board, of_app: bool) -> list[Finding]:
    """`of_app` is set when the run graded a target's outputs."""
    first = board.entries[0]
    tests_judges = is_mostly_labelled(first.result) and not of_app
    found = []
    if not tests_judges:
        found += [_rate(board, entry) for entry in board.entries if entry.result.counts["decided"]]
    if board.ranked_by and len(board.entries) > 1:
        found.append(_leader(board, board.ranked_by))
    elif board.ranked_by and tests_judges:
        found.append(_lone(first))
    for entry in board.entries:
        if not entry.result.counts["decided"]:
            headline = _say("{} decided no row.", quoted(entry.result.judge))
            found.append(Finding(headline=headline, sentences=(), badge="No result", tone="bad"))
    return found


def _say(template: str, *parts: object) -> Markup:
    return Markup(template).format(*parts)


def _likely(found: Estimate, metric: str) -> str:
    if found.low is None or found.high is None:
        return "no interval"
    return f"likely between {figure(found.low, metric)} and {figure(found.high, metric)}"


def _leader(board: Board, metric: str) -> Finding:
    leader, *rivals = board.entries
    # The leader was chosen by looking, so every pair counts as a comparison made.
    level = 1 - _RISK / comb(len(board.entries), 2)
    gaps = [stats.compare(r.observations, leader.observations, metric, level=level) for r in rivals]
    close = [
        (rival, gap)
        for rival, gap in zip(rivals, gaps, strict=True)
        if gap.low is None or gap.low <= 0
    ]
    who, what = quoted(leader.result.judge), in_sentence(metric)
    rival, gap = close[0] if close else (rivals[0], gaps[0])
    other = quoted(rival.result.judge)
    if not close:
        beaten = "every other judge" if len(rivals) > 1 else other
        headline = _say("{} leads on {}, and is clearly ahead of {}.", who, what, beaten)
    elif gap.value == 0 and gap.worst is None:
        headline = _say("{} and {} are level on {}.", who, other, what)
    elif gap.value is not None and gap.value <= 0:
        template = "{} leads {} on {} only if undecided rows count as mistakes."
        headline = _say(template, who, other, what)
    else:
        others = _listed([quoted(each.result.judge) for each, _ in close])
        headline = _say("{} leads on {}, but these rows cannot tell it from {}.", who, what, others)
    sentences = []
    if best := leader.defined(metric):
        value = figure(best.value, metric)
        sentences.append(_say("{} has {} {} ({}).", who, what, value, _likely(best, metric)))
    if gap.value is not None:
        ends = [change(each, metric) for each in (gap.value, gap.low, gap.high)]
        template = "On the same rows, its difference from {} is {}{} (likely between {} and {})."
        sentences.append(_say(template, other, ends[0], unit(metric), *ends[1:]))
        if len(rivals) > 1:
            sentences.append(_say("That range allows for comparing {} judges.", len(rivals) + 1))
    if close and (more := stats.rows_to_settle(gap, level=level)):
        sentences.append(
            _say("About {} would probably settle it.", count(more, "more labelled row"))
        )
    if gap.note:
        sentences.append(prose(gap.note))
    return Finding(
        headline=headline,
        sentences=sentences,
        details=_mistakes(leader),
        badge="Too close to call" if close else "Clear lead",
        tone="warn" if close else "good",
    )


def _listed(names: Sequence[Markup]) -> Markup:
    if len(names) == 1:
        return names[0]
    return _say("{} or {}", Markup(", ").join(names[:-1]), names[-1])


def _lone(entry: Entry) -> Finding:
    accuracy = entry.result.metrics["accuracy"]
    headline = _say(
        "{} agrees with the labels on {} of the rows it decided.",
        quoted(entry.result.judge),
        figure(accuracy.value, "accuracy"),
    )
    likely = _say("That is {}, from {}.", _likely(accuracy, "accuracy"), count(accuracy.n, "row"))
    note = [prose(accuracy.note)] if accuracy.note else []
    return Finding(headline=headline, sentences=[likely, *note], details=_mistakes(entry))


def _mistakes(entry: Entry) -> list[Markup]:
    counts, who, said = entry.result.counts, quoted(entry.result.judge), []
    if "tp" in counts:
        positives, negatives = counts["tp"] + counts["fn"], counts["fp"] + counts["tn"]
        parts = []
        if positives:
            template = "finds {:,} of {} labelled {}"
            criterion = quoted(entry.result.criterion.name)
            parts.append(_say(template, counts["tp"], count(positives, "row"), criterion))
        if negatives:
            template = "wrongly says yes to {:,} of {} labelled no"
            parts.append(_say(template, counts["fp"], count(negatives, "row")))
        if parts:
            said.append(_say("{} {}.", who, Markup(", and ").join(parts)))
    accuracy = entry.result.metrics.get("accuracy")
    if accuracy and accuracy.worst is not None:
        template = (
            "That leaves out {} with no verdict: counted as wrong, they make its accuracy {}."
        )
        left = count(counts["labelled"] - accuracy.n, "labelled row")
        said.append(_say(template, left, percent(accuracy.worst)))
    return said


def _rate(board: Board, entry: Entry) -> Finding:
    criterion, counts, who = board.criterion, entry.result.counts, quoted(entry.result.judge)
    suffix = ""
    if criterion.classes:
        commonest = max(criterion.classes, key=Counter(entry.observations.decisions).__getitem__)
        suffix, claim = (
            f"[{commonest}]",
            _say("of rows are in the class {}", quoted(commonest)),
        )
    else:
        commonest, claim = None, _claim(criterion)
    raw = entry.defined(f"rate{suffix}")
    if raw is None:
        return Finding(headline=_say("{} gave no rate.", who), sentences=())
    corrected = (
        stats.estimate_rate(entry.observations, of=commonest) if counts["labelled"] else None
    )
    shown, left = figure(raw.value, "rate"), counts["rows"] - counts["decided"]
    if corrected and corrected.value is not None:
        whole = counts["labelled"] == counts["rows"]
        how = "by their own labels" if whole else f"corrected with {count(corrected.n, 'label')}"
        template = "The uncorrected rate, as {} alone judged them, is {} ({})."
        return Finding(
            headline=_say("{} {}, {}.", percent(corrected.value), claim, how),
            sentences=[
                _say("The true rate is {}.", _likely(corrected, "rate")),
                _say(template, who, shown, _likely(raw, "rate")),
                *([prose(corrected.note)] if corrected.note and not whole else []),
            ],
            badge="Labelled" if whole else "Corrected",
            tone="good",
            bars=[("By the labels" if whole else "Corrected", corrected), ("Uncorrected", raw)],
        )
    rows = count(raw.n, "decided row")
    sentences = [_say("That is {}, from {}.", _likely(raw, "rate"), rows)]
    if raw.worst is not None and raw.best is not None:
        ends = map(percent, sorted((raw.worst, raw.best)))
        template = "With the {} counted either way, it runs from {} to {}."
        sentences.append(_say(template, count(left, "undecided row"), *ends))
    sentences.append(Markup("It is uncorrected: it includes the judge&rsquo;s mistakes."))
    sentences.append(
        prose(corrected.note)
        if corrected
        else Markup("To correct it, label a random sample with <code>evalhawk ui</code>.")
    )
    return Finding(
        headline=_say("{} {}, says {}.", shown, claim, who),
        sentences=sentences,
        badge="Uncorrected",
        tone="warn",
        bars=[("Uncorrected", raw)],
    )


def _claim(criterion: Criterion) -> Markup:
    verb = {True: "pass", False: "fail on", None: "meet"}[criterion.good]
    return _say("of rows {} {}", verb, quoted(criterion.name))
