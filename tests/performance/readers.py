"""Agent conversations of growing size, and JSON files at the stated limit."""

import json
import resource
from functools import partial

from contenders import MODEL
from measuring import EVALHAWK, Server, expect, new_folder, timed

# As in tau-bench's 200 airline runs: 4 MB, with about 27 messages and 6 calls a run.
RUNS, ROUNDS = 200, 6
POLICY = "Change a booking only after the customer has agreed to its price. " * 90
DOCUMENT_CHARACTERS, CAP = 250_000_000, 1_000_000_000


def conversation(number, rounds):
    """Return a run in tau-bench's layout. Every fourth makes its last call wrongly."""
    turns, actions = [{"role": "system", "content": POLICY}], []
    for step in range(rounds):
        booking, name = f"{number}-{step}", "get_booking"
        actions.append({"name": name, "kwargs": {"booking": booking}})
        given = "none" if number % 4 == 0 and step == rounds - 1 else booking
        function = {"name": name, "arguments": json.dumps({"booking": given})}
        call = {"id": f"call-{booking}", "type": "function", "function": function}
        flights = [{"flight": f"F{n}", "date": "2024-05-20", "price": 100 + n} for n in range(22)]
        turns += [
            {"role": "user", "content": f"Please look at booking {booking} for me. " * 4},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(flights)},
            {"role": "assistant", "content": f"Booking {booking} has these flights. " * 12},
        ]
    info = {"task": {"actions": actions}}
    return {"task_id": number, "trial": 0, "reward": 1.0, "info": info, "traj": turns}


def write_array(path, items):
    """Write an item at a time, since a child's peak memory is never less than its parent's."""
    with path.open("w", encoding="utf-8") as file:
        for number, item in enumerate(items):
            file.write(("," if number else "[") + json.dumps(item, ensure_ascii=False) + "\n")
        file.write("]")
    return path


def judge(data, runs):
    """Match each run's calls, and show the whole of it to a guard."""
    with new_folder() as folder, Server() as server:
        judges = [
            {"type": "tool-calls", "match": "unordered"},
            {"model": MODEL, "base_url": server.url},
        ]
        (folder / "evalhawk.yaml").write_text(json.dumps({"data": str(data), "judges": judges}))
        process = timed([EVALHAWK, "run", "--json"], folder)
    results = json.loads(process.printed)["results"]
    expect("numbers of verdicts", [each["counts"]["decided"] for each in results], [runs, runs])
    expect("rate", results[0]["metrics"]["rate"]["value"], (runs - len(range(0, runs, 4))) / runs)
    return process


def conversations(benchmark):
    usual = benchmark.size(RUNS)
    sizes = {
        "tau-bench's size": (usual, ROUNDS),
        "ten times the runs": (10 * usual, ROUNDS),
        "ten times the turns": (usual, 10 * ROUNDS),
        "two runs": (2, ROUNDS),
    }
    with new_folder() as folder:
        scenarios = {}
        for name, (runs, rounds) in sizes.items():
            rows = (conversation(number, rounds) for number in range(runs))
            data = write_array(folder / f"{runs}-{rounds}.json", rows)
            scenarios[name] = partial(judge, data, runs)
        benchmark.measure(scenarios)
    base, *larger, least = sizes
    net = {name: benchmark.seconds(name) - benchmark.seconds(least) for name in sizes}
    for name in larger:
        benchmark.ratio(name, base, at_most=10)
        benchmark.figure(f"{name}, without start-up", net[name] / net[base])


def large_json(benchmark):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

    rows = benchmark.size(DOCUMENT_CHARACTERS // 10_030)
    # One emoji makes Python hold every character of a text in four bytes.
    for name, mark in {"ASCII": "!", "with emoji": "\N{GRINNING FACE}"}.items():
        with new_folder() as folder:
            items = ({"prompt": f"{n:07} {'word ' * 2000}{mark}"} for n in range(rows))
            command = [EVALHAWK, "run", "--data", write_array(folder / "rows.json", items)]
            command += ["--judge", "pii", "--limit", 10, "--json"]
            process = timed(command, folder, exit_codes=(0, 2), preexec_fn=cap)
        if process.exit_code:
            is_explained = "rows.json" in process.errors and "memory" in process.errors
            expect(f"refusal ({process.errors})", is_explained, True)
        elif rows > 10:
            expect("number of rows read", f"10 of its {rows:,} rows" in process.errors, True)
        benchmark.add(f"{name}: {'refused' if process.exit_code else 'read'}", process)
