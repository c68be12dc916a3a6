name: merged
repeats: 2
models:
  t: {provider: openai, model: target, base_url: "http://127.0.0.1:19/v1", price: {input: 1, output: 5}}
  j: {provider: openai, model: judge, base_url: "http://127.0.0.1:19/v1", price: {input: 1, output: 5}}
targets: [t]
suites:
  plain: {file: plain.csv}
judges:
  exact: {kind: canary}
  reader: {kind: llm, model: j}
