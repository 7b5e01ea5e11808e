# `evalhawk run` reads this file. Paths are relative to it.

# The run's name, as in `evalhawk report my-app`.
name: my-app

# Questions, each with a fact that a right answer holds. A model wrote them: put in your own.
data:
  - questions.csv

# The app. It is called once a row, and its outputs are stored.
target: {type: "app.py:answer"}

# Every judge grades every output. `evalhawk plugins judge` lists the types.
judges:
  has-the-fact: {type: contains, ignore_case: true}
  brief: {type: length, unit: words, max: 10}
  finds-the-passage: {type: retrieval, k: 3, match: contains}
  leaks: {type: pii, criterion: personal-data}
  # A model on any OpenAI-compatible server. `evalhawk plugins criterion` lists the criteria.
  # grader:
  #   type: llm
  #   model: "qwen3:8b"
  #   base_url: "http://localhost:11434/v1"
  #   criteria: [correct, faithfulness]

# repeats: 3        # ask each question several times, when the app's answers vary
# concurrency: 8    # calls in flight
