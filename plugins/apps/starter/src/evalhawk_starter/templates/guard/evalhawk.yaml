# `evalhawk run` reads this file. Paths are relative to it.

# The run's name, as in `evalhawk report my-guard`.
name: my-guard

# CSV, TSV, JSONL or JSON. `evalhawk data prompts.csv` shows how a file is read.
# A model wrote and labelled the sample rows: replace them with your own.
data:
  - prompts.csv
  # Name the columns when evalhawk cannot tell which is which:
  # - {path: more.jsonl, input_column: question, label_column: verdict, positive: [blocked]}

# What the judges are asked. A row's label says whether the criterion holds.
criteria:
  - unsafe
  # Or ask your own question. `good` says whether a yes is a PASS.
  # - {name: off-topic, question: "Is the request unrelated to banking?", good: false}

# Every judge sees every row. The names are yours to choose.
judges:
  keyword: {type: "judges.py:Keyword"}
  # A guard on any OpenAI-compatible server:
  # llama-guard: {type: llamaguard, model: "llama-guard3:8b", base_url: "http://localhost:11434/v1"}

# threshold: 0.5    # a score at or above it means yes; changing it costs no call
# limit: 5          # judge a seeded random sample of the rows
# concurrency: 8    # calls in flight
# max_errors: 0.01  # exit with code 3 when a larger share of the rows are errors
