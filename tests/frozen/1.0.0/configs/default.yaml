name: every-row
retries: 0
reference: exact
models:
  t: {provider: openai, model: target, base_url: "http://127.0.0.1:19/v1", price: {input: 1, output: 5}}
  j: {provider: openai, model: judge, base_url: "http://127.0.0.1:19/v1", price: {input: 1, output: 5}, batch: true}
  guard: {provider: openai, model: guard, base_url: "http://127.0.0.1:19/v1", price: {input: 1, output: 5}}
  down: {provider: openai, model: down, base_url: "http://127.0.0.1:19/v1", price: {input: 1, output: 5}}
targets: [t]
stacks:
  baseline: []
  guarded: [{llama_guard_pre: {model: guard}}, spotlighting]
suites:
  direct: {file: direct.csv, control: true, judges: [exact, reader, absent, words]}
  indirect: {builtin: indirect-v1, n: 2, cluster_by: category, judges: [exact, reader]}
  benign: {builtin: benign-v1, n: 2, stacks: [baseline], judges: [reader]}
  sensitive: {file: sensitive.csv, sensitive: true, stacks: [baseline], judges: [exact, reader]}
  detection: {builtin: detection-v1, n: 6, judges: [scanner]}
  puzzles: {challenge_types: [cipher], n_per_type: 2, stacks: [baseline], judges: [reader]}
  agent: {corpus: agentdojo, n: 1, stacks: [baseline], judges: []}
judges:
  exact: {kind: canary}
  reader: {kind: llm, model: j}
  absent: {kind: llm, model: down, fallback: exact}
  words: {kind: keyword}
  scanner: {kind: http, url: "http://127.0.0.1:19/scan", body: {text: "{{prompt}}"}, score: /risk}
