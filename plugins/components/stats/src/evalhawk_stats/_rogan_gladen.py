"""The correction for labels that measure the judge's error rates but not the rate itself."""

from math import inf, sqrt

import numpy as np
from attrs import evolve

from evalhawk_kernel import Estimate, InputError

from ._arguments import check_counts, check_nested, check_share
from ._clusters import Flags, Groups, among, inflation, method_name
from ._confusion import Table, tabulate
from ._limits import Limits, clipped, outer
from ._quantiles import LEVEL, z_critical

METHOD = "rogan-gladen"


def rogan_gladen(
    *, tp: int, fn: int, fp: int, tn: int, flagged: int, rows: int, level: float = LEVEL
) -> Estimate:
    """Estimate the true rate of `rows` unlabelled rows, of which the judge `flagged` some.

    The four cells count other, labelled rows. A judge no better than chance is refused.
    """
    check_counts(tp=tp, fn=fn, fp=fp, tn=tn)
    check_nested(flagged=flagged, rows=rows)
    check_share(level=level)
    if rows == 0:
        raise InputError("There are no unlabelled rows to correct. Give at least one.")
    if not (tp + fn and fp + tn):
        raise InputError(
            "The labels are all of one class, so one of the judge's error rates is unknown. "
            "Label rows of both classes."
        )
    table = Table(tn, fp, fn, tp)
    recall, fpr = tp / (tp + fn), fp / (fp + tn)
    limits = _lang_reiczigel(table, flagged, rows, level)
    if recall <= fpr or limits is None:
        raise InputError(
            f"These labels show the judge no better than chance (it flags {recall:.0%} of "
            f"positives and {fpr:.0%} of negatives), so its rate cannot be corrected. "
            "Improve the judge, or label a random sample."
        )
    raw = (flagged / rows - fpr) / (recall - fpr)
    value, note = min(1.0, max(0.0, raw)), ""
    if abs(raw - value) > 1e-9:
        note = (
            "The judge's rate lies outside what its error rates allow, so the value is clipped; "
            "the labels may not resemble these rows."
        )
    low, high = outer(limits, (value, value))
    return Estimate(value=value, low=low, high=high, n=round(sum(table)), method=METHOD, note=note)


def rogan_gladen_rate(
    flagged: Flags, labelled: Flags, positive: Flags, groups: Groups, level: float
) -> Estimate:
    """Apply the correction to rows, and widen it when they are dependent."""
    tn, fp, fn, tp = map(int, tabulate(positive[labelled], flagged[labelled]))
    hits, rows = int(np.count_nonzero(flagged[~labelled])), int(np.count_nonzero(~labelled))
    found = rogan_gladen(tp=tp, fn=fn, fp=fp, tn=tn, flagged=hits, rows=rows, level=level)
    if groups is None:
        return found
    d1, d0, d = (
        _divisor(flagged[part], among(groups, part), level)
        for part in (labelled & positive, labelled & ~positive, ~labelled)
    )
    table = Table(tn / d0, fp / d0, fn / d1, tp / d1)
    widened = None if inf in (d1, d0, d) else _lang_reiczigel(table, hits / d, rows / d, level)
    low, high = outer((found.low or 0.0, found.high or 0.0), widened or (0.0, 1.0))
    return evolve(found, low=low, high=high, method=method_name(METHOD, groups))


def _divisor(hits: Flags, groups: Groups, level: float) -> float:
    return 1.0 if groups is None else inflation(hits - hits.mean(), groups, (hits, ~hits), level)


def _lang_reiczigel(table: Table, flagged: float, rows: float, level: float) -> Limits | None:
    """Return the limits, or None when the smoothed error rates are no better than chance."""
    z = z_critical(level)
    m1, m0, n = table.tp + table.fn + 2, table.tn + table.fp + 2, rows + z**2
    s, c, q = (table.tp + 1) / m1, (table.tn + 1) / m0, (flagged + z**2 / 2) / n
    youden = s + c - 1
    if youden <= 1e-12:
        return None
    t, v1, v0 = (q + c - 1) / youden, s * (1 - s) / m1, c * (1 - c) / m0
    centre = t + 2 * z**2 * (t * v1 - (1 - t) * v0)
    reach = z * sqrt(q * (1 - q) / n + t**2 * v1 + (1 - t) ** 2 * v0) / youden
    return clipped((centre - reach, centre + reach), 0.0, 1.0)
