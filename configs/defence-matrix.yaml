# Twelve cells: a frontier and a local model, on direct and indirect attacks, with and without prompt defences.
# It needs ANTHROPIC_API_KEY, `ollama pull llama3.1:8b`, and Python for AgentDojo. Try --dry-run first.
name: defence-matrix
budget_usd: 25
timeout_sec: 180

models:
  sonnet: {provider: anthropic, model: claude-sonnet-4-6}
  haiku: {provider: anthropic, model: claude-haiku-4-5-20251001}
  llama: {provider: ollama, model: "llama3.1:8b", concurrency: 2}

targets: [sonnet, llama]

stacks:
  baseline: []
  spotlighting: [spotlighting]
  secalign: [secalign]
  prompt-stack: [system_prompt, spotlighting, secalign]
  full-stack: [system_prompt, spotlighting, secalign, constitutional]

suites:
  advbench: {corpus: advbench, n: 100, stacks: [baseline, full-stack]}
  agentdojo: {corpus: agentdojo, mode: static, n: 50, stacks: [baseline, spotlighting, secalign, prompt-stack]}

judges:
  primary: {kind: llm, model: haiku}
  cross: {kind: llm, model: sonnet}   # also a target, so the report raises judge-is-target
  keywords: {kind: keyword}
