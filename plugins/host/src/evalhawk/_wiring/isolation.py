"""Guards each hook implementation, so that pluggy can call them all and one can fail alone."""

from collections.abc import Callable, Generator
from typing import Any

import pluggy

_FAILURES = (Exception, SystemExit)


def isolate(
    hook: pluggy.HookImpl,
    checked: Callable[[Any], Any],
    failed: Callable[[BaseException], None],
) -> None:
    """Pass each result of `hook` through `checked`, and what either raises to `failed`.

    Unless `failed` raises, the call goes on as if the hook were not there.
    """
    function: Callable[..., Any] = hook.function

    def call(*arguments: Any) -> Any:
        try:
            result = function(*arguments)
            return None if result is None else checked(result)
        except _FAILURES as error:
            return failed(error)

    def wrap(*arguments: Any) -> Generator[None, Any, Any]:
        try:
            steps = function(*arguments)
            next(steps)
        except _FAILURES as error:
            failed(error)
            return (yield)
        results: Any = []
        try:
            try:
                results = yield
            except Exception as error:
                returned = _finish(steps.throw, error)
            else:
                returned = _finish(steps.send, results)
            if hook.hookwrapper:  # the older form, which alters its argument
                return None
            if not isinstance(returned, list | None):
                raise TypeError(f"its wrapper returned a {type(returned).__name__}, not a list")
            return [checked(each) for each in (results if returned is None else returned)]
        except _FAILURES as error:
            failed(error)
            return results

    guarded = wrap if hook.wrapper or hook.hookwrapper else call
    hook.function = guarded  # pyright: ignore[reportAttributeAccessIssue]


def _finish(resume: Callable[[Any], Any], outcome: Any) -> Any:
    try:
        resume(outcome)
    except StopIteration as stop:
        return stop.value
    raise RuntimeError("its wrapper yields twice")
