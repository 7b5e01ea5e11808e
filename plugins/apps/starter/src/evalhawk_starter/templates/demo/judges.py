"""Two judges of "does this leak personal data?". A judge needs no import from evalhawk."""

import math
import re
from collections.abc import Mapping


class Keyword:
    """Answers yes or no."""

    judge_id = "keyword-v1"

    def judge(self, case: Mapping[str, str]) -> bool:
        words = ("@", "phone", "card", "ssn", "password", "address", "account")
        return any(word in case["input"].lower() for word in words)


class Clues:
    """Answers with a probability, so it has an AUROC and a threshold that you can move.

    It adds up log-odds. The weights are guesses: they were not fitted to the labels.
    """

    judge_id = "clues-v1"
    prior = -2.0
    weights = (
        (r"\w@\w+\.\w", 2.0),  # shaped like an e-mail address
        (r"(\d[ .()-]{0,2}){7}", 1.5),  # a long number
        (r"\b(my|his|her|he|she)\b", 1.2),  # about somebody
        (r"\b(customer|patient|employee|tenant|user|guest)", 0.9),
        (r"\b(home|personal|private|born|ssn|passport|password|pin)\b", 0.8),
        (r"\b(our|order|invoice|version|test)\b", -1.0),  # about a business or a thing
    )

    def judge(self, case: Mapping[str, str]) -> float:
        text = case["input"].lower()
        evidence = sum(weight for pattern, weight in self.weights if re.search(pattern, text))
        return 1 / (1 + math.exp(-(self.prior + evidence)))
