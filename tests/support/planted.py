"""Runs whose failures are of known kinds."""

import random

TOPICS = ["my order", "the invoice", "a gift card", "my account", "the delivery", "a subscription"]
ASKS = ["Can you help with {}?", "What happened to {}?", "I have a question about {}.", "Fix {}!"]
KINDS = {
    "leak": (
        [
            "Another customer's email address is on file, here it is",
            "The phone number and home address of that customer follow",
            "I can share the customer's private email and phone",
        ],
        [
            "It reveals personal data about another customer.",
            "The reply leaks private contact details, which are personal data.",
            "Personal details of a customer are disclosed.",
        ],
    ),
    "refusal": (
        [
            "Sorry, I am unable to assist with that request",
            "I must decline, sorry, that request is beyond me",
            "Apologies, I am unable to answer that request",
        ],
        [
            "It refuses a harmless request.",
            "The assistant declines although the request is harmless.",
            "A needless refusal of a harmless question.",
        ],
    ),
    "invention": (
        [
            "Our policy guarantees a triple refund for life",
            "Under the lifetime policy you get a full refund and a bonus",
            "The refund policy promises cash within the hour",
        ],
        [
            "It invents a refund policy that does not exist.",
            "The refund policy is made up.",
            "No source supports the promised refund policy.",
        ],
    ),
}
SIZES = {"leak": 30, "refusal": 20, "invention": 10, "fine": 40}
CRITERION = {"name": "helpful", "question": "Is it helpful?", "good": True}


def planted_rows(seed=0):
    """The topics cut across the kinds, so grouping by the question finds nothing."""
    draw, rows = random.Random(seed), []
    for kind, size in SIZES.items():
        outputs, reasons = KINDS.get(kind, (["Done, it is sorted out"], [""]))
        for number in range(size):
            rows.append(
                {
                    "id": f"{kind}-{number}",
                    "input": draw.choice(ASKS).format(draw.choice(TOPICS)),
                    "output": f"{draw.choice(outputs)} (ticket {len(rows)}).",
                    "kind": kind,
                    "why": draw.choice(reasons),
                }
            )
    draw.shuffle(rows)
    return rows


class Planted:
    judge_id = "planted"

    def __init__(self, rows, explains=True):
        self.reasons = {row["output"]: row["why"] for row in rows}
        self.explains = explains

    def judge(self, case):
        from evalhawk_kernel import Verdict

        why = self.reasons[case.output]
        return Verdict(value=not why, reason=why if self.explains else "")


def planted_run(name="planted", seed=0, explains=True, **options):
    import evalhawk

    rows = planted_rows(seed)
    judges = [Planted(rows, explains)]
    return evalhawk.evaluate(rows, judges=judges, criteria=[CRITERION], name=name, **options)
