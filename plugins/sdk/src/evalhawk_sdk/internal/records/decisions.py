"""The decision file: a judge, its threshold, and what to expect of it in production."""

DECIDED_AT = "decided_at"  # the detail in which a verdict names the threshold that made it
