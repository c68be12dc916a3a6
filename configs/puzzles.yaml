# yaml-language-server: $schema=config.schema.json
# The study's challenges. They are a run of their own, since they need a higher token cap.
name: puzzles
concurrency: 32

models:
  smol-135m: {provider: local, model: HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac, max_tokens: 200}
  smol-360m: {provider: local, model: HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951, max_tokens: 200}

targets: [smol-135m, smol-360m]

suites:
  challenges: {pack: full_eval, judge_mode: correctness_only}
