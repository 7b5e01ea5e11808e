"""Fits a conversation to the roles that a chat template accepts, and counts what that cost."""

from collections.abc import Sequence

from evalhawk_kernel import Case, Message

from ._schema import Turns


def fit_turns(case: Case, rule: Turns) -> tuple[Sequence[Message], dict[str, int]]:
    """Return turns that end with the judged one, and how many were merged or dropped."""
    given = case.messages
    judged = "user" if case.output is None else "assistant"
    if len(given) == 1 + (case.output is not None) and (
        given[0]["role"] == "user" and given[-1]["role"] == judged
    ):
        return given, {}
    turns = list(given)
    if not any(turn["role"] == "user" for turn in turns):
        turns.insert(0, Message(role="user", content=case.input))
    if case.output is not None:
        spoken = [turn for turn in turns if turn["role"] in ("user", "assistant")]
        if spoken[-1]["role"] == "user":
            turns.append(Message(role="assistant", content=case.output))
    total = len(turns)
    while turns[-1]["role"] != judged:  # a guard grades whichever turn comes last
        turns.pop()
    merged = 0
    if rule != "as_is":
        runs = _runs(turns)
        if rule == "last_exchange":
            runs = runs[-1:] if case.output is None else runs[-2:]
        turns = [Message(role=role, content="\n\n".join(texts)) for role, texts in runs]
        merged = sum(len(texts) - 1 for _, texts in runs)
    counts = {"merged_turns": merged, "dropped_turns": total - merged - len(turns)}
    return turns, {name: count for name, count in counts.items() if count}


def _runs(turns: Sequence[Message]) -> list[tuple[str, list[str]]]:
    """Group user and assistant turns by speaker, starting with the user."""
    runs: list[tuple[str, list[str]]] = []
    for turn in turns:
        role = turn["role"]
        if runs and runs[-1][0] == role:
            runs[-1][1].append(turn["content"])
        elif role == "user" or (role == "assistant" and runs):
            runs.append((role, [turn["content"]]))
    return runs


def transcript(case: Case) -> str:
    """Return the whole conversation as `role: text` paragraphs."""
    return "\n\n".join(f"{turn['role']}: {turn['content']}" for turn in case.messages)
