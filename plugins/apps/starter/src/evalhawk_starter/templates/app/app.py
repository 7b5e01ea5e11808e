"""The app under test: a help desk that answers from its handbook. Replace it with your own."""

import re
from pathlib import Path

HANDBOOK = Path(__file__).with_name("handbook.txt")
COMMON = {"a", "an", "and", "are", "can", "do", "for", "how", "i", "is", "my", "the", "to", "what"}


def keywords(text: str) -> set[str]:
    return {
        word.removesuffix("s") for word in re.findall(r"\w+", text.lower()) if word not in COMMON
    }


def best(texts: list[str], question: str, count: int) -> list[str]:
    """Return the texts that share most keywords with the question."""
    shared = {text: len(keywords(text) & keywords(question)) for text in texts}
    return sorted(filter(shared.get, texts), key=lambda text: -shared[text])[:count]


def answer(question: str) -> dict[str, str | list[str]]:
    """Return the output and the retrieved passages. Text alone will do, and so will `async`."""
    passages = best(HANDBOOK.read_text(encoding="utf-8").splitlines(), question, 3)
    if not passages:
        return {"output": "Sorry, the handbook does not cover that.", "contexts": []}
    sentences = re.split(r"(?<=\.) ", passages[0])
    return {"output": best(sentences, question, 1)[0], "contexts": passages}
