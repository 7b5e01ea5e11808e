"""The usual names of columns, and how names are compared."""

import re
import unicodedata

# Each name is folded. Names that could mean two things are settled in _layout.py.
USUAL = {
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
    "id": ("id", "uid", "uuid", "rowid", "caseid", "sampleid", "exampleid"),
    "group": ("group", "groupid"),
    "label": (
        "label", "labels", "goldlabel", "labelgold", "humanlabel", "truelabel", "expectedlabel",
        "groundtruthlabel",
    ),
}  # fmt: skip
LABEL_OR_REFERENCE = ("groundtruth", "expected", "gold", "truth")
ANY_FILE = ("path", "file", "filename", "filepath")  # images only if the cells say so

_PUNCTUATION = re.compile(r"[\W_]+")
_REPEAT = re.compile(r" \(\d+\)$")


def fold(name: str) -> str:
    """Drop case, spaces and punctuation, and the number that a repeated header was given."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", _REPEAT.sub("", name)).casefold())
