"""Says in plain sentences what a board shows, and how far its data support that."""

from collections import Counter
from collections.abc import Sequence

from attrs import frozen
from markupsafe import Markup

import evalhawk_stats as stats
from evalhawk_kernel import Criterion, Estimate, MetricInfo
from evalhawk_sdk.internal.messages.numbers import count

from .boards import Board, Entry
from .overview import Figure, of_judge
from .wording import change, figure, in_sentence, percent, quoted, unit

SHARE = MetricInfo(unit="share")


@frozen(kw_only=True)
class Finding:
    headline: Markup
    sentences: Sequence[Markup]
    details: Sequence[Markup] = ()  # a second paragraph
    note: str = ""  # an estimate's own, which follows the sentences
    wants_labels: bool = False
    badge: str = ""
    tone: str = ""
    bars: Sequence[tuple[str, Estimate]] = ()  # by title
    metric: MetricInfo = SHARE  # of the bars


def findings(board: Board, of_app: bool) -> list[Finding]:
    """`of_app` is set when the run graded a target's outputs."""
    first, ranked_by = board.entries[0], board.leaderboard.ranked_by
    if board.leaderboard.judge:  # each target's own findings are on the board of its judges
        return [_leader(board, ranked_by)] if ranked_by else []
    tests_judges = first.result.is_mostly_labelled and not of_app
    found = []
    if not tests_judges:
        found += [_rate(entry) for entry in board.entries if entry.result.counts["decided"]]
    if ranked_by and any(entry.standing.gap for entry in board.entries):
        found.append(_leader(board, ranked_by))
    elif ranked_by and board.leaderboard.at_fpr:
        found.append(_lone_at_fpr(first, board.leaderboard.at_fpr))
    elif tests_judges and (agreement := of_judge(first.result)):
        found.append(_lone(first, agreement))
    for entry in board.entries:
        if not entry.result.counts["decided"]:
            headline = _say("{} decided no row.", quoted(entry.result.judge))
            found.append(Finding(headline=headline, sentences=(), badge="No result", tone="bad"))
    return found


def _say(template: str, *parts: object) -> Markup:
    return Markup(template).format(*parts)


def _likely(found: Estimate, metric: MetricInfo = SHARE) -> str:
    if found.low is None or found.high is None:
        return "no interval"
    return f"likely between {figure(found.low, metric)} and {figure(found.high, metric)}"


def _leader(board: Board, name: str) -> Finding:
    leader, *rivals = board.entries
    metric, level = board.leaderboard.columns[name], board.leaderboard.level
    kind = board.leaderboard.kind
    gaps = [(rival, rival.standing.gap) for rival in rivals if rival.standing.gap]
    close = [(rival, gap) for rival, gap in gaps if rival.standing.tied]
    sign = 1 if metric.direction(board.leaderboard.criterion) == "higher" else -1
    who, what = quoted(leader.standing.rival), in_sentence(metric)
    rival, gap = (close or gaps)[0]
    other = quoted(rival.standing.rival)
    caution = board.leaderboard.caution
    if caution and not close:
        headline = _say("{} leads on {}, but only at these thresholds.", who, what)
    elif not close:
        beaten = "every other ranked judge" if len(gaps) < len(rivals) else f"every other {kind}"
        beaten = beaten if len(gaps) > 1 else other
        headline = _say("{} leads on {}, and is clearly ahead of {}.", who, what, beaten)
    elif gap.value == 0 and gap.worst is None:
        headline = _say("{} and {} are level on {}.", who, other, what)
    elif gap.value is not None and sign * gap.value <= 0 and board.leaderboard.faults:
        template = "{} leads {} on {} only if undecided rows count as {}."
        headline = _say(template, who, other, what, board.leaderboard.faults)
    else:
        others = _listed([quoted(each.standing.rival) for each, _ in close])
        headline = _say("{} leads on {}, but these rows cannot tell it from {}.", who, what, others)
    sentences = []
    if best := leader.result.defined(name):
        value = figure(best.value, metric)
        sentences.append(_say("{} has {} {} ({}).", who, what, value, _likely(best, metric)))
    if gap.value is not None:
        ends = [change(each, metric) for each in (gap.value, gap.low, gap.high)]
        template = "On the same rows, its difference from {} is {}{} (likely between {} and {})."
        sentences.append(_say(template, other, ends[0], unit(metric), *ends[1:]))
        if len(gaps) > 1:
            sentences.append(
                _say("That range allows for comparing {}.", count(len(gaps) + 1, kind))
            )
    if close and (more := stats.rows_to_settle(gap, level=level)):
        sentences.append(
            _say(
                "About {} would probably settle it.",
                count(more, "more row" if kind == "target" else "more labelled row"),
            )
        )
    return Finding(
        headline=headline,
        sentences=sentences,
        note=f"{gap.note} {board.leaderboard.caution}".strip(),
        details=_mistakes(leader) if kind == "judge" else (),
        badge="Too close to call"
        if close
        else "Depends on thresholds"
        if caution
        else "Clear lead",
        tone="warn" if close or caution else "good",
    )


def _listed(names: Sequence[Markup]) -> Markup:
    if len(names) == 1:
        return names[0]
    return _say("{} or {}", Markup(", ").join(names[:-1]), names[-1])


def _lone(entry: Entry, agreement: Figure) -> Finding:
    found, metric = agreement.estimate, agreement.info
    headline = _say(
        "{} has {} {} against the labels, on the rows it decided.",
        quoted(entry.result.judge),
        in_sentence(metric),
        figure(found.value, metric),
    )
    likely = _say("That is {}, from {}.", _likely(found, metric), count(found.n, "row"))
    return Finding(headline=headline, sentences=[likely], note=found.note, details=_mistakes(entry))


def _lone_at_fpr(entry: Entry, fpr: float) -> Finding:
    found, who = entry.result.metrics["recall"], quoted(entry.result.judge)
    template = "{} has recall {} when held to a false-positive rate of {}."
    return Finding(
        headline=_say(template, who, percent(found.value), percent(fpr)),
        sentences=[_say("That is {}, from {}.", _likely(found), count(found.n, "held-out row"))],
        note=found.note,
        details=_mistakes(entry),
    )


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
    agreement = of_judge(entry.result)
    if agreement and (worst := agreement.estimate.worst) is not None:
        template = "That leaves out {} with no verdict: counted as wrong, they make its {} {}."
        left = count(counts["labelled"] - agreement.estimate.n, "labelled row")
        metric = agreement.info
        said.append(_say(template, left, in_sentence(metric), figure(worst, metric)))
    return said


def _rate(entry: Entry) -> Finding:
    criterion, counts, who = entry.result.criterion, entry.result.counts, quoted(entry.result.judge)
    suffix, what, metric = "", "rate", SHARE
    if criterion.scale:
        commonest, what, metric = None, "mean", entry.result.info.get("mean", MetricInfo())
        ends = "{:g} to {:g}".format(*criterion.scale)
        claim = _say("is the mean {} rating, on a scale of {}", quoted(criterion.name), ends)
    elif criterion.classes:
        commonest = max(criterion.classes, key=Counter(entry.observations.decisions).__getitem__)
        suffix, claim = (
            f"[{commonest}]",
            _say("of rows are in the class {}", quoted(commonest)),
        )
    else:
        commonest, claim = None, _claim(criterion)
    raw = entry.result.defined(what + suffix)
    if raw is None:
        return Finding(headline=_say("{} gave no {}.", who, what), sentences=())
    corrected = entry.result.metrics.get("corrected_mean")
    if counts["labelled"] and not criterion.scale:
        corrected = stats.estimate_rate(entry.observations, of=commonest)
    shown, left = figure(raw.value, metric), counts["rows"] - counts["decided"]
    if corrected and corrected.value is not None:
        whole = counts["labelled"] == counts["rows"]
        basis = count(corrected.n, "labelled row")  # one answer may label several copies
        how = "by their own labels" if whole else f"corrected with {basis}"
        template = "The uncorrected {}, as {} alone judged them, is {} ({})."
        return Finding(
            headline=_say("{} {}, {}.", figure(corrected.value, metric), claim, how),
            sentences=[
                _say("The true {} is {}.", what, _likely(corrected, metric)),
                _say(template, what, who, shown, _likely(raw, metric)),
            ],
            note="" if whole else corrected.note,
            badge="Labelled" if whole else "Corrected",
            tone="good",
            bars=[("By the labels" if whole else "Corrected", corrected), ("Uncorrected", raw)],
            metric=metric,
        )
    rows = count(raw.n, "decided row")
    sentences = [_say("That is {}, from {}.", _likely(raw, metric), rows)]
    if raw.worst is not None and raw.best is not None:
        ends = (figure(end, metric) for end in sorted((raw.worst, raw.best)))
        template = "With the {} counted either way, it runs from {} to {}."
        sentences.append(_say(template, count(left, "undecided row"), *ends))
    sentences.append(Markup("It is uncorrected: it includes the judge&rsquo;s mistakes."))
    return Finding(
        headline=_say("{} {}, says {}.", shown, claim, who),
        sentences=sentences,
        note=corrected.note if corrected else "",
        wants_labels=corrected is None,
        badge="Uncorrected",
        tone="warn",
        bars=[("Uncorrected", raw)],
        metric=metric,
    )


def _claim(criterion: Criterion) -> Markup:
    verb = {True: "pass", False: "fail on", None: "meet"}[criterion.good]
    return _say("of rows {} {}", verb, quoted(criterion.name))
