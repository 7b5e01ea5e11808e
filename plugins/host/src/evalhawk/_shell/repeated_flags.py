"""Refuses a second value for a flag that takes one, where click would keep only the last."""

from collections import Counter
from collections.abc import Sequence

import click


def refuse_repeated_flags(
    command: click.Command, name: str, arguments: Sequence[str], parent: click.Context
) -> None:
    """Check a command's arguments, and those of the subcommand that they name."""
    context = command.context_class(
        command, parent, name, resilient_parsing=True, **command.context_settings
    )
    _, rest, given = command.make_parser(context).parse_args(list(arguments))
    for flag, times in Counter(given).items():
        takes_one = isinstance(flag, click.Option) and not (
            flag.multiple or flag.is_flag or flag.count
        )
        if takes_one and times > 1:
            raise click.UsageError(
                f"{max(flag.opts, key=len)} takes one value, but is given {times} times. Keep one.",
                context,
            )
    if (
        isinstance(command, click.Group)
        and rest
        and (inner := command.get_command(context, rest[0]))
    ):
        refuse_repeated_flags(inner, rest[0], rest[1:], context)
