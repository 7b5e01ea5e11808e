"""Reads lists and dicts as Python, pandas and NumPy print them."""

import ast
import re
import warnings
from typing import Any

_TOKEN = re.compile(r"""[bu]?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|[\w.+-]+|\S""", re.DOTALL)
_WRAPPER = re.compile(r"((np|numpy)\.)?(array|str_|bool_|u?int\d*|float\d*)|list")
_WORDS = {"nan": None, "null": None, "true": True, "false": False, "np.nan": None,
          "np.True_": True, "np.False_": False}  # fmt: skip


class ShortenedError(ValueError):
    """NumPy prints `...` in place of most of a long array."""


def read_literal(text: str) -> Any:
    """Return the value, running none of the text. Raises ValueError."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _value(ast.parse(_with_commas(text), mode="eval").body)
    except (SyntaxError, TypeError, MemoryError, RecursionError, OverflowError) as error:
        raise ValueError(str(error)) from None


def _with_commas(text: str) -> str:
    """NumPy puts only space between items, and Python would glue `'a' 'b'` into one."""
    tokens, after_value = list[str](), False
    for token in _TOKEN.findall(text):
        if after_value and token not in ",:=()]}":
            tokens.append(",")
        tokens.append(token)
        after_value = token not in ",:=([{"
    return "".join(tokens)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Dict(keys, values):
            return {_value(key): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.Call(function, [inner]) if _WRAPPER.fullmatch(ast.unparse(function)):
            return _value(inner)
        case ast.Name() | ast.Attribute() if ast.unparse(node) in _WORDS:
            return _WORDS[ast.unparse(node)]
        case ast.Constant(value) if value is ...:
            raise ShortenedError(
                "a list was shortened with '...' when it was saved; save it as JSON or Parquet"
            )
    return ast.literal_eval(node or "")
