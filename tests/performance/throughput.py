"""evalhawk beside a bare aiohttp loop, geh and PALACE, each with a loopback server of its own."""

import json
import sys
from functools import partial
from pathlib import Path

from contenders import GEH, PALACE, bare_loop, evalhawk, geh, palace
from measuring import EVALHAWK, Server, expect, new_folder, timed
from prompts import expect_counts, write_rows

IN_FLIGHT = 64


def judge(contender, data, expected, delays=()):
    with new_folder() as folder:
        with Server(*delays) as server:
            command, read_counts = contender(folder, data, server.url, str(IN_FLIGHT))
            for_palace = {"OPENAI_LIKE_API_BASE_URL": server.url, "JUDGE_MODEL": "none"}
            process = timed(command, folder, variables=for_palace)
        expect_counts(read_counts(process.printed), expected)
        expect(f"number of calls by {contender.__name__}", server.calls, expected.total())
        if contender is evalhawk:
            stored = json.loads(timed([EVALHAWK, "report", "--json"], folder).printed)
            expect_counts(stored["results"][0]["counts"], expected)
    return process


def scenarios(contenders, data, rows, delays=()):
    expected = write_rows(data, rows)
    return {name: partial(judge, each, data, expected, delays) for name, each in contenders.items()}


def instant_replies(benchmark):
    if not (GEH.exists() and Path(PALACE).is_file()):
        sys.exit("Install geh, and set EVALHAWK_TEST_PALACE to PALACE's `palace` program.")
    ours, peers = {"bare loop": bare_loop, "evalhawk": evalhawk}, {"PALACE": palace, "geh": geh}
    with new_folder() as folder:
        for warm_up in scenarios(ours | peers, folder / "few.csv", IN_FLIGHT).values():
            warm_up()  # so that none has its modules compiled while it is timed
        rows = benchmark.size(20_000)
        benchmark.measure(scenarios(ours | peers, folder / "rows.csv", rows), repeats=5)
    benchmark.ratio("evalhawk", "bare loop", at_most=1.25)
    benchmark.ratio(min(peers, key=benchmark.seconds), "evalhawk", at_least=8)


def slow_replies(benchmark):
    for job, delays in {"100 ms": (0.1,), "1% take 2 s": (0.1, 100, 2)}.items():
        contenders = {f"evalhawk, {job}": evalhawk, f"bare loop, {job}": bare_loop}
        with new_folder() as folder:
            rows = benchmark.size(10_000)
            benchmark.measure(scenarios(contenders, folder / "rows.csv", rows, delays))
        benchmark.ratio(*contenders, at_most=1.1)


def start_up(benchmark):
    with new_folder() as folder:
        programs = {"evalhawk --help": EVALHAWK, "geh --help": GEH}
        helps = {name: partial(timed, [each, "--help"], folder) for name, each in programs.items()}
        for warm_up in helps.values():
            warm_up()
        benchmark.measure(helps, repeats=11)
    benchmark.ratio(*helps, at_most=0.5)
