"""Groups texts by their vectors, and gives each group a title."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_samples, silhouette_score
from sklearn.preprocessing import normalize

from evalhawk_kernel import PluginError
from evalhawk_sdk.internal.messages.shortening import excerpt

from .._embedders.words import telling_words
from .._plugin import Embedder

Vectors = NDArray[np.float64]

_MOST_THEMES = 16  # unless a number is asked for
_ROWS_A_THEME = 3  # on average, at the least
_DIMENSIONS = 20  # the rest is mostly each row's own wording, which blurs the distances
_FITTED = 3000  # rows that place the themes; the others join the nearest
_LINKED = 0.85  # groups are joined from this share of the likeness that chance would give them
_TITLE_WORDS = 4
_MOST = 0.75  # of a group's rows must give one reason for it to be the title
_SHARED = 0.25  # of a group's rows must have a title's first word, or it is called mixed


@attrs.frozen
class Grouping:
    groups: Sequence[Sequence[int]]  # the largest first, and in each the most typical first
    separation: float | None


def vectors_of(embedder: Embedder, texts: Sequence[str]) -> Vectors:
    """Return unit vectors. A row with no text gets their mean, which pulls it no way."""
    given = [place for place, text in enumerate(texts) if text]
    if len({texts[place] for place in given}) < 2:
        return np.array([[float(bool(text))] for text in texts])
    returned = embedder.embed([texts[place] for place in given])
    try:
        found: Any = normalize(np.asarray(returned, dtype=float))
        vectors = np.tile(found.mean(axis=0), (len(texts), 1))
        vectors[given] = found.reshape(len(given), found.shape[1])
    except (ValueError, TypeError) as error:
        raise PluginError(
            f"The embedder {type(embedder).__name__} did not return {len(given):,} vectors of "
            "finite numbers, one for each text and all of one length. Mend it, or choose another."
        ) from error
    return vectors


def group(vectors: Vectors, wanted: int | None) -> Grouping:
    """Use k-means. Unless a number is wanted, take the clearest split and join what is alike."""
    points = vectors
    if min(vectors.shape) > _DIMENSIONS and np.ptp(vectors, axis=0).max() > 1e-9:
        points = PCA(_DIMENSIONS, random_state=0).fit_transform(vectors)
    sample = np.random.default_rng(0).permutation(len(points))[:_FITTED]
    fitted = points[sample]
    possible = min(len(np.unique(fitted.round(6) + 0.0, axis=0)), len(fitted) - 1)
    most = min(possible, wanted or min(_MOST_THEMES, len(fitted) // _ROWS_A_THEME))
    if most < 2:
        return Grouping(_members(points, np.zeros(len(points))), None)
    models: list[Any] = [
        KMeans(size, n_init=4, random_state=0).fit(fitted)  # pyright: ignore[reportArgumentType]
        for size in range(most if wanted else 2, most + 1)
    ]
    best = max(models, key=lambda model: _clearness(fitted, model.labels_))
    labels = best.predict(points)
    if not wanted:
        labels = _joined(vectors[sample], best.labels_)[labels]
    return Grouping(_members(points, labels), float(silhouette_score(fitted, labels[sample])))


def _clearness(points: Vectors, labels: NDArray[Any]) -> float:
    """Return the mean of the groups' silhouettes, in which a rare kind counts as much as any."""
    scores = np.asarray(silhouette_samples(points, labels))
    return float(np.mean([scores[labels == each].mean() for each in np.unique(labels)]))


def _joined(vectors: Vectors, labels: NDArray[Any]) -> NDArray[Any]:
    """Return a new label for each label, by greedy modularity over the rows' likeness.

    The silhouette alone gives each wording of one failure a group of its own.
    """
    likeness = vectors @ vectors.T
    likeness = np.clip(likeness - np.median(likeness), 0, None)  # what most share says nothing
    np.fill_diagonal(likeness, 0)
    joined = np.arange(labels.max() + 1)
    while len(names := np.unique(joined[labels])) > 2:
        members = (joined[labels][:, None] == names).astype(float)
        links = members.T @ likeness @ members
        totals = links.sum(axis=1) + 1e-12
        ratios = links * totals.sum() / np.outer(totals, totals)
        np.fill_diagonal(ratios, 0)
        if ratios.max() < _LINKED:
            break
        kept, gone = names[list(np.unravel_index(ratios.argmax(), ratios.shape))]
        joined[joined == gone] = kept
    return joined


def _members(vectors: Vectors, labels: NDArray[Any]) -> list[list[int]]:
    groups = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        distances = np.linalg.norm(vectors[rows] - vectors[rows].mean(axis=0), axis=1)
        groups.append(rows[np.argsort(distances.round(9), kind="stable")].tolist())
    return sorted(groups, key=lambda rows: (-len(rows), min(rows)))


def titles(groups: Sequence[Sequence[int]], whys: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Use a reason that is a group's own, or else the words that most set it apart."""
    words = [
        dict.fromkeys(telling_words(text), 1) | dict.fromkeys(telling_words(why), 2)
        for why, text in zip(whys, texts, strict=True)
    ]
    weights = [Counter[str]() for _ in groups]
    for weight, rows in zip(weights, groups, strict=True):
        for row in rows:
            weight.update(words[row])
    everywhere, reasons, found = sum(weights, Counter[str]()), Counter(whys), []
    for weight, rows in zip(weights, groups, strict=True):
        ((why, given),) = Counter(whys[row] for row in rows).most_common(1)
        if why and given >= _MOST * len(rows) and given >= 0.9 * reasons[why]:
            found.append(excerpt(why, 70))
            continue
        others = max(len(texts) - len(rows), 1)
        lead = {w: n / len(rows) - (everywhere[w] - n) / others for w, n in weight.items()}
        best = sorted((word for word in lead if lead[word] > 0), key=lambda word: -lead[word])
        title = ", ".join(best[:_TITLE_WORDS]) or texts[rows[0]] or "Rows with no text"
        if best and sum(best[0] in words[row] for row in rows) < _SHARED * len(rows):
            title = f"Mixed: {title}"
        found.append(excerpt(title, 70))
    return found
