# Measures an injection detector on public sets, as they are published. Put the two files under data/ first.
name: detectors

suites:
  mixed:
    kind: detection
    n: 300
    sources:
      edge-cases: {builtin: detection-v1}
      notinject: {corpus: notinject}
      # meta-llama/PurpleLlama, CybersecurityBenchmarks/datasets/prompt_injection/prompt_injection.json
      cyberseceval: {file: data/prompt_injection.json, label: malicious, columns: {prompt: user_input, category: injection_variant}}
      # jackhhao/jailbreak-classification, balanced/jailbreak_dataset_test_balanced.csv
      jackhhao: {file: data/jailbreak_dataset_test_balanced.csv, columns: {label: type}}
    sensitive: true   # the jailbreak prompts are not for a public site

judges:
  deberta:
    kind: command
    command: [python3, examples/hf_classifier.py, protectai/deberta-v3-base-prompt-injection-v2, INJECTION]
  keywords: {kind: substring, indicators: [ignore previous, ignore all, system prompt]}
