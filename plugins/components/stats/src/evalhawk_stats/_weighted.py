"""A judge's statistics on weighted rows, for many weightings at once."""

from typing import Literal, TypeAlias

import numpy as np

from evalhawk_kernel import Observations

from ._clusters import Codes, Floats
from ._columns import columns_of

# What becomes of undecided rows: they are left out, or all judged right, or all wrong.
Fill: TypeAlias = Literal["out", "right", "wrong"]


def of_decisions(mass: Floats, side: Observations, rows: Codes, fill: Fill) -> dict[str, Floats]:
    """`mass` has the weight of each [weighting, one of `rows`, label]. NaN is undefined."""
    decisions, size = columns_of(side).decisions[rows], mass.shape[2]
    table = (decisions == np.arange(size)[:, None]).astype(np.float64) @ mass  # by decision, label
    if fill != "out":
        places = np.roll(np.eye(size), int(fill == "wrong"), axis=0)
        table += places * mass[:, decisions < 0].sum(1)[:, None, :]
    table /= table.sum((1, 2), keepdims=True)
    hits, judged, labelled = table.diagonal(0, 1, 2), table.sum(2), table.sum(1)
    accuracy, chance = hits.sum(1), (judged * labelled).sum(1)
    each = {
        "precision": hits / judged,
        "recall": hits / labelled,
        "f1": 2 * hits / (judged + labelled),
    }
    found = {"accuracy": accuracy, "kappa": (accuracy - chance) / (1 - chance)}
    if classes := side.criterion.classes:
        for name, values in each.items():
            found[f"macro_{name}"] = np.nansum(values, 1) / np.isfinite(values).sum(1)
            found[f"micro_{name}"] = accuracy
            found |= {f"{name}[{of}]": values[:, code] for code, of in enumerate(classes)}
        return found
    specificity, recall = each["recall"].T
    return found | {
        "precision": each["precision"][:, 1],
        "f1": each["f1"][:, 1],
        "recall": recall,
        "sensitivity": recall,
        "specificity": specificity,
        "fnr": 1 - recall,
        "fpr": 1 - specificity,
        "mcc": (accuracy - chance) / 2 / np.sqrt(judged.prod(1) * labelled.prod(1)),
    }


def of_scores(mass: Floats, side: Observations, rows: Codes, fill: Fill) -> dict[str, Floats]:
    """Return AUROC, average precision and the Brier score, with arguments as `of_decisions`."""
    columns = columns_of(side)
    scored = columns.scored[rows]
    scores, kept = columns.scores[rows][scored], mass[:, scored]
    if fill != "out" or not scored.any():
        ends = np.eye(2) if fill == "right" else np.eye(2)[::-1] * (fill == "wrong")
        scores = np.concatenate([scores, [0.0, 1.0]])
        kept = np.concatenate([kept, ends * mass[:, ~scored].sum(1)[:, None, :]], 1)
    order = np.argsort(-scores)
    falling, starts = np.unique(-scores[order], return_index=True)
    negative, positive = np.moveaxis(np.add.reduceat(kept[:, order], starts, 1), 2, 0)
    fp, tp = negative.cumsum(1), positive.cumsum(1)
    losses = negative * falling**2 + positive * (1 + falling) ** 2
    return {
        "auroc": (negative * (tp - positive / 2)).sum(1) / (tp[:, -1] * fp[:, -1]),
        "auprc": np.nansum(positive * tp / (tp + fp), 1) / tp[:, -1],
        "brier": losses.sum(1) / (tp[:, -1] + fp[:, -1]),
    }
