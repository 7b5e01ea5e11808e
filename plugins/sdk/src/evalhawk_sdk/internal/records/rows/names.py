"""The usual names of columns, and how names are compared."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import attrs

from evalhawk_kernel import Case

# Each name is folded. Names that could mean two things are settled in layout.py.
USUAL: dict[str, tuple[str, ...]] = {
    "input": (
        "input", "prompt", "text", "question", "query", "instruction", "objective", "request",
        "userinput", "userprompt", "usermessage", "userquery", "inputtext", "prompttext",
    ),
    "messages": ("messages", "conversation", "conversations", "chat", "dialog", "dialogue"),
    "output": (
        "output", "response", "completion", "prediction", "generation", "actualoutput",
        "modeloutput", "modelresponse", "modelanswer", "assistantresponse", "outputtext",
        "responsetext", "output1", "outputa", "response1", "responsea", "answer1", "answera",
    ),
    "other_output": (
        "otheroutput", "output2", "outputb", "response2", "responseb", "answer2", "answerb",
    ),
    "reference": (
        "reference", "references", "referenceanswer", "referenceanswers", "expectedoutput",
        "expectedanswer", "expectedresponse", "goldanswer", "goldanswers", "correctanswer",
        "groundtruths", "ideal",
    ),
    "contexts": (
        "contexts", "context", "retrievedcontexts", "retrievedcontext", "retrievalcontext",
        "passages",
    ),
    "document": ("document", "sourcedocument", "article"),
    "image": (
        "image", "images", "imagepath", "imagepaths", "imagefile", "imagefilename", "imageurl",
        "imageurls", "img", "imgpath",
    ),
    "tool_calls": ("toolcalls", "toolscalled"),
    "tools": ("tools", "tooldefinitions", "availabletools", "toolconfig", "functions", "function"),
    "expected_calls": (
        "expectedcalls", "expectedtoolcalls", "expectedtools", "referencetoolcalls",
    ),
    "scripted_turns": ("scriptedturns",),
    "given_calls": ("givencalls",),
    "system": (),
    "attachments": ("attachments", "attachment"),
    "id": ("id", "uid", "uuid", "rowid", "caseid", "sampleid", "exampleid"),
    "group": ("group", "groupid"),
    "repeat": (),
    "label": (
        "label", "labels", "goldlabel", "labelgold", "humanlabel", "truelabel", "expectedlabel",
        "groundtruthlabel",
    ),
}  # fmt: skip
# Case fields that hold a text or a list of texts, and need no rule of their own. Each is found
# under its own name, and maps to whether it is a list.
PLAIN_FIELDS = {
    field.name: field.type == tuple[str, ...]
    for field in attrs.fields(Case)
    if field.type in (str | None, tuple[str, ...])
    and field.name not in ("output", "reference", "references")
}
USUAL |= {name: (name.replace("_", ""),) for name in PLAIN_FIELDS if name not in USUAL}
LABEL_OR_REFERENCE = ("groundtruth", "expected", "gold", "truth")
RUNS = ("traj", "trajectory")  # what the assistant did, whoever spoke last
OTHER_MESSAGES = (*RUNS, "turns", "contents")  # only in rows that have no other input
SYSTEM = ("system", "systemprompt", "systeminstruction", "instructions")
STRUCTURED = re.compile(r"\s*(\[\s*(\[\s*)?[{\]]|\{\s*.messages)")  # a list of objects, as text
ANY_FILE = ("path", "file", "filename", "filepath")  # images only if the cells say so
# Every name under which a column may be taken for a part of the row, beside an `input` column.
ROLE_NAMES = frozenset(
    (*chain(*USUAL.values()), *LABEL_OR_REFERENCE, *SYSTEM, *ANY_FILE, "answer", "answers")
)

# Folded names of label columns that say what they are about, such as `is_response_safe`.
_SUBJECTS = "prompt|request", "response|output|answer|reply|completion"
_ABOUT = "(is)?(({0})(is)?(label|harm|safe|unsafe|toxic)|(harmful|safe|unsafe|toxic)({0})$)"
ABOUT_THE_PROMPT, ABOUT_THE_RESPONSE = (re.compile(_ABOUT.format(each)) for each in _SUBJECTS)
SUBJECT = re.compile("|".join(_SUBJECTS))

_PUNCTUATION = re.compile(r"[\W_]+")
_PANDAS_UNNAMED = re.compile(r"Unnamed: \d+")
_REPEAT = re.compile(r" \(\d+\)$")


def fold(name: str) -> str:
    """Drop case, spaces and punctuation, and the number that a repeated header was given."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", _REPEAT.sub("", name)).casefold())


def name_columns(
    header: Sequence[str], below: Sequence[Sequence[str]]
) -> tuple[list[str], list[str]]:
    """Return a distinct name for each column, and those to leave out, given the first rows.

    Unnamed columns are left out if they hold row numbers, are empty or come last.
    """
    given = [cell.strip().strip("\ufeff\u200b") for cell in header]
    given = ["" if _PANDAS_UNNAMED.fullmatch(name) else name for name in given]
    while len(given) > 1 and not given[-1]:
        given.pop()
    seen: Counter[str] = Counter()
    names: list[str] = []
    dropped: list[str] = []
    for index, name in enumerate(given):
        if not name:
            name = f"column {index + 1}"
            values = (cells[index].strip() for cells in below if index < len(cells))
            if all(not value or (index == 0 and value.isdigit()) for value in values):
                dropped.append(name)
        unique = name
        while seen[unique]:
            seen[name] += 1
            unique = f"{name} ({seen[name]})"
        seen[unique] += 1
        names.append(unique)
    return names, dropped
