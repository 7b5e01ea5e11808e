"""What the checks of agents build on."""

from ._check import Rule, names_in
from ._json import same_json
from ._patterns import compiled, find
from ._schema import read_document, schema_fault, validator_of

__all__ = [
    "Rule",
    "compiled",
    "find",
    "names_in",
    "read_document",
    "same_json",
    "schema_fault",
    "validator_of",
]
