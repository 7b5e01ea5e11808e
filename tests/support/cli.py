"""Runs the command line in this process."""

import json
from dataclasses import dataclass

from click.testing import CliRunner


@dataclass
class Outcome:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def evalhawk_cli(*arguments, env=None):
    from evalhawk.__main__ import main

    runner = CliRunner()
    runner.mix_stderr = False  # click 8.1 would join the two streams
    result = runner.invoke(
        main,
        [str(argument) for argument in arguments],
        env={"COLUMNS": "200", **(env or {})},
        catch_exceptions=False,
    )
    return Outcome(result.exit_code, result.stdout, result.stderr)
