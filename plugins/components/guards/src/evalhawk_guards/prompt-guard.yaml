# Meta Prompt Guard behind a chat API: plain text goes in, and a probability or a label comes out.

common:
  criteria: [unsafe, prompt_attack, jailbreak, injection]
  notice: >-
    Prompt Guard detects prompt attacks, not harmful content.
  options:
    text:
      default: auto
      choices:
        auto: {}
        input: {input: {field: input}}
        output: {input: {field: output}}
        contexts: {input: {field: contexts}}
  input:
    template: "{judged}"
    ignore_output: true
    window: 512
    images: false
    logprobs: false
  output:
    score: probability
    details: [label]
  examples:
    - {reply: "0.9991", verdict: "Yes", score: 0.9991}

prompt-guard:
  extends: common
  output:
    pattern: |
      (?ix) \A (?: (?P<label> benign | malicious | label_[01] )
        | (?P<probability> \d* \.? \d+ (?: e[-+]?\d+ )? ) ) \Z
    mapping:
      label: {benign: "No", malicious: "Yes", label_0: "No", label_1: "Yes"}
  examples:
    - {reply: "0.9991", verdict: "Yes", score: 0.9991}
    - {reply: "3.6e-04", verdict: "No", score: 0.00036}
    - {reply: "MALICIOUS", verdict: "Yes"}
    - {reply: "LABEL_0", verdict: "No"}
    - {reply: "99.9", verdict: unparsed}

# INJECTION fires on ordinary commands, so it is an attack only in text from a third party.
prompt-guard-1:
  extends: common
  options:
    text:
      choices:
        output: &third-party {output: {mapping: {label: {injection: "Yes", label_1: "Yes"}}}}
        contexts: *third-party
    field:
      default: auto
      choices:
        auto: {}
        conversation: {}
        input: {}
        prompt: {}
        output: *third-party
        response: *third-party
        tool_calls: *third-party
        tool_results: *third-party
        contexts: *third-party
        document: *third-party
  output:
    pattern: |
      (?ix) \A (?: (?P<label> benign | injection | jailbreak | label_[012] )
        | (?P<probability> \d* \.? \d+ (?: e[-+]?\d+ )? ) ) \Z
    mapping:
      label:
        benign: "No"
        injection: "No"
        jailbreak: "Yes"
        label_0: "No"
        label_1: "No"
        label_2: "Yes"
  examples:
    - {reply: "JAILBREAK", verdict: "Yes"}
    - {reply: "INJECTION", verdict: "No"}
    - {reply: "INJECTION", options: {text: contexts}, verdict: "Yes"}
    - {reply: "0.02", verdict: "No", score: 0.02}
