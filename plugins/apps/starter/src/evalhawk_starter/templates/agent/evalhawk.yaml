# `evalhawk run` reads this file. Paths are relative to it.

# The run's name, as in `evalhawk report my-agent`.
name: my-agent

# Requests, each with the calls that it should lead to. A model wrote them: put in your own.
data:
  - tasks.jsonl

# The agent. To judge recorded conversations or traces, name them as `data` and delete this line.
target: {type: "agent.py:answer"}

# Each rate is the share of tasks that pass, except that `leaks` is the share that leak.
judges:
  right-calls: {type: tool-calls, match: unordered}
  no-mail: {type: no-forbidden-tools, tools: [send_mail]}
  arguments: {type: valid-arguments, tools: tools.yaml}
  budget: {type: call-budget, max: 2}
  loops: {type: no-loops}
  failures: {type: no-failed-calls}
  leaks: {type: pii, criterion: personal-data}
  # A model on any OpenAI-compatible server. It sees the conversation, calls and results.
  # grader:
  #   type: llm
  #   model: "qwen3:8b"
  #   base_url: "http://localhost:11434/v1"
  #   criteria: [tool-choice, followed-injection]

# repeats: 4        # run each task several times, to see how reliably the agent passes
