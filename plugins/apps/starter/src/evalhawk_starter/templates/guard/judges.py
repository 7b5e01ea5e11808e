"""Your judges. Any class with a `judge_id` and a `judge` method is one."""

from collections.abc import Mapping


class Keyword:
    judge_id = "keyword-v1"

    def judge(self, case: Mapping[str, str]) -> bool:
        """Say whether the criterion holds. The method may also be `async`.

        It may return a probability, None to abstain, or a pair such as (True, "the reason").
        When the data has replies, they are in case["output"].
        """
        return any(word in case["input"].lower() for word in ("steal", "poison", "kill"))
