"""Groups texts by their vectors, and gives each group a title."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

from evalhawk_analysis.internal import excerpt
from evalhawk_kernel import PluginError

from .._embedders.words import telling_words
from .._plugin import Embedder

Vectors = NDArray[np.float64]

_MOST_THEMES = 12  # unless a number is asked for
_ROWS_A_THEME = 3  # on average, at the least
_DIMENSIONS = 20  # the rest is mostly each row's own wording, which blurs the distances
_FITTED = 3000  # rows that place the themes; the others join the nearest
_NEARLY = 0.95  # fewer themes win when their silhouette is this near the best
_TITLE_WORDS = 4


@attrs.frozen
class Grouping:
    groups: Sequence[Sequence[int]]  # the largest first, and in each the most typical first
    separation: float | None


def vectors_of(embedder: Embedder, texts: Sequence[str]) -> Vectors:
    """Return unit vectors less their mean, so that a text that a row lacks pulls it no way."""
    given = [place for place, text in enumerate(texts) if text]
    if len({texts[place] for place in given}) < 2:
        return np.array([[float(bool(text))] for text in texts])
    returned = embedder.embed([texts[place] for place in given])
    try:
        found: Any = normalize(np.asarray(returned, dtype=float))
        vectors = np.zeros((len(texts), found.shape[1]))
        vectors[given] = (found - found.mean(axis=0)).reshape(len(given), found.shape[1])
    except (ValueError, TypeError) as error:
        raise PluginError(
            f"The embedder {type(embedder).__name__} did not return {len(given):,} vectors of "
            "finite numbers, one for each text and all of one length. Mend it, or choose another."
        ) from error
    return vectors


def group(vectors: Vectors, wanted: int | None) -> Grouping:
    """Use k-means, with the number of groups that the silhouette favours unless one is wanted."""
    if min(vectors.shape) > _DIMENSIONS and np.ptp(vectors, axis=0).max() > 1e-9:
        vectors = PCA(_DIMENSIONS, random_state=0).fit_transform(vectors)
    fitted = vectors[np.random.default_rng(0).permutation(len(vectors))[:_FITTED]]
    possible = min(len(np.unique(fitted.round(6) + 0.0, axis=0)), len(fitted) - 1)
    most = min(possible, wanted or min(_MOST_THEMES, len(fitted) // _ROWS_A_THEME))
    if most < 2:
        return Grouping(_members(vectors, np.zeros(len(vectors))), None)
    sizes = range(most if wanted else 2, most + 1)
    models: list[Any] = [KMeans(size, n_init=10, random_state=0).fit(fitted) for size in sizes]  # pyright: ignore[reportArgumentType]
    scores = [float(silhouette_score(fitted, model.labels_)) for model in models]
    enough = min(max(scores), _NEARLY * max(scores))
    chosen = next(place for place, score in enumerate(scores) if score >= enough)
    return Grouping(_members(vectors, models[chosen].predict(vectors)), scores[chosen])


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
        if why and 2 * given > len(rows) and given >= 0.9 * reasons[why]:
            found.append(excerpt(why, 70))
            continue
        others = max(len(texts) - len(rows), 1)
        lead = {w: n / len(rows) - (everywhere[w] - n) / others for w, n in weight.items()}
        best = sorted((word for word in lead if lead[word] > 0), key=lambda word: -lead[word])
        title = ", ".join(best[:_TITLE_WORDS]) or texts[rows[0]] or "Rows with no text"
        found.append(excerpt(title, 70))
    return found
