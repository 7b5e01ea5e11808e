"""The default embedder, which needs no model and no network."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

_DIMENSIONS = 100
_STEM = 5  # the letters by which "refuses" and "refusal" are one word, in many languages
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0dff"  # parts of words
_WORD = re.compile(f"([{_UNSPACED}]+)|(?:[^\\W\\d{_UNSPACED}]|[{_MARKS}]){{2,}}")


def words_of(text: str) -> list[str]:
    """Return the words, less numbers. Scripts with no spaces give each pair of characters."""
    found: list[str] = []
    for word in _WORD.finditer(text.casefold()):
        found += map("".join, pairwise(word[1])) if word[1] else [word[0]]
    return found


def telling_words(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in ENGLISH_STOP_WORDS]


class WordEmbedder:
    """Latent semantic analysis of the words that two or more texts share."""

    def embed(self, texts: Sequence[str], /) -> Any:
        vectorizer = TfidfVectorizer(
            analyzer=_terms,  # pyright: ignore[reportArgumentType]
            min_df=2,
            max_features=50_000,
            sublinear_tf=True,
        )
        try:
            weights: Any = vectorizer.fit_transform(texts)
        except ValueError:  # no two texts share a word
            return np.zeros((len(texts), 1))
        if weights.shape[1] <= _DIMENSIONS:
            return weights.toarray()
        with np.errstate(invalid="ignore", divide="ignore"):  # equal texts have no variance
            return TruncatedSVD(_DIMENSIONS, random_state=0).fit_transform(weights)


def _terms(text: str) -> list[str]:
    return [word[:_STEM] for word in telling_words(text)]
