"""Puts numbers and users' text into the form in which pages show them."""

import math
import re

from markupsafe import Markup, escape

from evalhawk_sdk import inert

from .._direction import RIGHT_TO_LEFT

UNDEFINED = "\N{EN DASH}"
_MINUS = "\N{MINUS SIGN}"
# Each metric's title, and whether it is a share, shown as a percentage.
_METRICS = {
    "accuracy": ("Accuracy", True),
    "precision": ("Precision", True),
    "recall": ("Recall", True),
    "f1": ("F1", False),
    "fpr": ("False positive rate", True),
    "fnr": ("False negative rate", True),
    "mcc": ("MCC", False),
    "auroc": ("AUROC", False),
    "auprc": ("AUPRC", False),
    "rate": ("Uncorrected rate", True),
    "corrected_rate": ("Corrected rate", True),
    "mean_score": ("Mean score", False),
    "macro_f1": ("Macro F1", False),
    "macro_precision": ("Macro precision", True),
    "macro_recall": ("Macro recall", True),
    "micro_f1": ("Micro F1", False),
    "micro_precision": ("Micro precision", True),
    "micro_recall": ("Micro recall", True),
    "sensitivity": ("Sensitivity", True),
    "specificity": ("Specificity", True),
}
_RUN = re.compile(f"[{RIGHT_TO_LEFT}](?:[{RIGHT_TO_LEFT} ]*[{RIGHT_TO_LEFT}])?")


def name(text: object) -> Markup:
    """Isolate a user's text, so that its direction cannot reorder the words around it."""
    return Markup("<bdi>{}</bdi>").format(inert(str(text)))


def quoted(text: object) -> Markup:
    return Markup("<q>{}</q>").format(name(text))


def prose(text: str) -> Markup:
    """Isolate the right-to-left words of a finished English sentence."""
    return Markup(_RUN.sub(r"<bdi>\g<0></bdi>", str(escape(inert(text)))))


def title(metric: str) -> str:
    stem, bracket, rest = metric.partition("[")
    if stem not in _METRICS:
        return metric
    return _METRICS[stem][0] + (f" of {rest.removesuffix(']')}" if bracket else "")


def in_sentence(metric: str) -> str:
    text = title(metric)
    return text[0].lower() + text[1:] if text != metric and text[1].islower() else text


def is_share(metric: str) -> bool:
    return _METRICS.get(metric.partition("[")[0], ("", False))[1]


def figure(value: float | None, metric: str) -> str:
    if value is None or not math.isfinite(value):
        return UNDEFINED
    if is_share(metric):
        return percent(value)
    digits = ".2g" if 0 < abs(value) < 0.01 and metric not in _METRICS else ",.3f"
    return format(value, digits).replace("-", _MINUS)


def percent(share: float) -> str:
    """Never round some to none, or nearly all to all."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}".replace("-", _MINUS)


def change(value: float | None, metric: str) -> str:
    """Show a difference, of shares in percentage points."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    shown, digits = (value * 100, 1) if is_share(metric) else (value, 3)
    tiny = 0 < abs(shown) < 10**-digits
    return format(shown, "+.1g" if tiny else f"+,.{digits}f").replace("-", _MINUS)


def unit(metric: str) -> str:
    return " points" if is_share(metric) else ""


def count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}" if noun else f"{number:,}"


def seconds(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:,.2f} s" if value >= 1 else f"{value * 1000:.{0 if value >= 0.01 else 2}f} ms"


def dollars(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return "<$0.0001" if 0 < value < 0.00005 else f"${value:,.{2 if value >= 0.1 else 4}f}"


def answer(value: bool | str | None, otherwise: str = "") -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return otherwise if value is None else value
