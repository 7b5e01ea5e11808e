"""The `evalhawk` command: finds subcommands among the plugins, and turns errors into exit codes."""

import gc
import sys
from typing import Any

import click

import evalhawk_sdk as sdk
from evalhawk_kernel import EvalhawkError, FatalError, PluginError

from .._wiring.catalogue import PluginCatalogue
from .._wiring.plugins import preferred
from .repeated_flags import refuse_repeated_flags

_BAD_INPUT, _STOPPED, _INTERRUPTED = 2, 3, 130


def _catalogue(context: click.Context) -> PluginCatalogue:
    return context.ensure_object(PluginCatalogue)


class _Shell(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Rows and imports make little cyclic garbage, so Python's usual pace only slows them.
        gc.set_threshold(50_000)
        # Taken from anywhere on the line, since people add it to the end of a failed command.
        ctx.meta["debug"] = "--debug" in args
        return super().parse_args(ctx, [each for each in args if each != "--debug"])

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({each.name for each in _catalogue(ctx).components("command")})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        command, _, owner = _catalogue(ctx).factory("command", cmd_name)
        if not isinstance(command, click.Command):
            raise PluginError(f"{owner} is not a click command.")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name and command:
            refuse_repeated_flags(command, name, rest, ctx)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands from their descriptions, importing none."""
        catalogue = _catalogue(ctx)
        commands = catalogue.components("command")
        summaries = {each.name: each.summary for each in (*commands, *preferred(commands))}
        with formatter.section("Commands"):
            formatter.write_dl(sorted(summaries.items()))
        for plugin in catalogue.plugins.broken:
            click.echo(f"Warning: {plugin}", err=True)

    def invoke(self, ctx: click.Context) -> Any:
        from .._notices import Notices

        try:
            from evalhawk_sdk.internal.calling.context import running

            with running(Notices(_catalogue(ctx).plugins)):
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except (KeyboardInterrupt, click.Abort):
            click.echo(
                "Interrupted. Finished work is saved: repeat the command to go on.", err=True
            )
            ctx.exit(_INTERRUPTED)
        except Exception as error:
            _print_error(error, debug=ctx.meta["debug"])
            ctx.exit(_STOPPED if isinstance(error, FatalError) else _BAD_INPUT)


def _print_error(error: Exception, *, debug: bool) -> None:
    if debug:
        import traceback

        click.echo(sdk.inert(sdk.redact("".join(traceback.format_exception(error)))), err=True)
    message = str(error)
    if not isinstance(error, EvalhawkError | OSError):
        message = f"Unexpected {type(error).__name__}: {error}. Add --debug to see where."
    click.echo(f"Error: {sdk.inert(sdk.redact(message))}", err=True)


@click.group(cls=_Shell, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--debug", is_flag=True, expose_value=False, help="Show tracebacks.")
@click.version_option(package_name="evalhawk-host", prog_name="evalhawk")
def main() -> None:
    """Evaluate guardrail models, LLM judges and LLM apps. Start with `evalhawk demo`."""
    # The command's modules last as long as the process, so no collection need visit them, nor
    # those at exit. The user's code is loaded later, and its objects are finalised as usual.
    if not gc.get_freeze_count():
        gc.freeze()
    for stream in (sys.stdout, sys.stderr):
        # A user's text must not crash a console that cannot encode it.
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
