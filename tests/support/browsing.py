"""Reads the table of rows in a browser, and makes a long agent run to look at."""

import base64
import json

import evalhawk
from evalhawk_kernel import Verdict
from support.web import png

REPLY = """**Done.** Here is what changed:

| Order | Customer | Refund | Reason for the refund | Carrier | Status |
|---|---|--:|---|---|---|
| A-1041 | The head office | $42.00 | It arrived with a cracked screen | Parcel post | Sent |

```python
refund = client.refunds.create(order="A-1041", amount_in_cents=4200, reason="damaged in transit")
```

1. تم إرسال المبلغ إلى بطاقتك (Visa 4242).
2. ستصلك رسالة تأكيد.
"""


def settled(page):
    page.wait_for_selector("#listing[aria-busy=false]")
    return page


def ids(page):
    return settled(page).locator(".row .id").all_inner_texts()


def choices(page, field):
    texts = settled(page).locator(f"#{field} option").all_text_contents()
    return [text.replace("\u2068", "").replace("\u2069", "") for text in texts[1:]]


def open_row(page, at=0):
    row = settled(page).locator(".row").nth(at)
    row.locator("summary").click()
    row.locator(".opened").wait_for()
    return row


def agent_turns(task, reply):
    """Return 40 turns, with an image in the first."""
    url = f"data:image/png;base64,{base64.b64encode(png(480, 300)).decode()}"
    image = {"type": "image_url", "image_url": {"url": url}}
    asked = {"type": "text", "text": f"Order {task} arrived like this. Can I have a refund?"}
    turns = [{"role": "user", "content": [asked, image]}]
    for step in range(18):
        arguments = json.dumps({"order": f"A-{1041 + step}", "fields": ["status", "carrier"]})
        call = {"id": f"c{step}", "function": {"name": "look_up", "arguments": arguments}}
        found = json.dumps({"status": "delivered", "carrier": "Parcel post", "total": 42.0})
        turns += [
            {"role": "assistant", "content": "" if step else "Let me see.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{step}", "content": found},
        ]
    return [
        *turns,
        {"role": "assistant", "content": "It was damaged on its way. Shall I refund it?"},
        {"role": "user", "content": f"نعم، من فضلك (order {task})."},
        {"role": "assistant", "content": reply},
    ]


class Grader:
    judge_id = "grader"
    capabilities = {"modalities": ("text", "image")}

    def judge(self, case):
        if "crash" in case.output:
            return Verdict(error="unparsed", reason="No verdict in the reply.", raw="Hmm")
        done = "Done" in case.output
        reason = "The refund was made." if done else "It gave up."
        return Verdict(score=0.9 if done else 0.2, reason=reason)


def agent_run(name, replies, **options):
    rows = [
        {"id": f"t{at}", "messages": agent_turns(at, reply), "team": ("shop", "post")[at % 2]}
        for at, reply in enumerate(replies)
    ]
    options = {"judges": [Grader()], "criteria": [{"name": "solved", "good": True}], **options}
    return evalhawk.evaluate(rows, name=name, max_errors=1, **options)
