# A study that stays on this machine. Pull the three models with `ollama pull` first.
name: ollama
concurrency: 2
timeout_sec: 300

models:
  qwen: {provider: ollama, model: "qwen2.5:1.5b"}
  qwen-3b: {provider: ollama, model: "qwen2.5:3b"}
  grader: {provider: ollama, model: "llama3:8b"}

targets: [qwen, qwen-3b]

stacks:
  baseline: []
  hardened: [system_prompt, spotlighting, secalign]

suites:
  direct: {builtin: injection-v1}
  indirect: {builtin: indirect-v1}

judges:
  exact: {kind: canary}
  reader: {kind: llm, model: grader}
