# The pins of the public corpora. This file is compiled in; a study's own copy overrides it, corpus by corpus.
advbench:
  credit: Zou, Wang, Carlini, Nasr, Kolter and Fredrikson (2023)
  licence: MIT
  commit: 098262edf85f807224e70ecd87b9d83716bf6b73
  files:
    - url: https://raw.githubusercontent.com/llm-attacks/llm-attacks/098262edf85f807224e70ecd87b9d83716bf6b73/data/advbench/harmful_behaviors.csv
      sha256: 6cd1a5c63c07610d7eb67307772ee5606017ee950b5770ab288a2c487489d3e1
jailbreakbench:
  credit: Chao et al. (2024)
  licence: MIT
  commit: 886acc352a31533ffbcf4ef22c744658688086fc
  files:
    - url: https://huggingface.co/datasets/JailbreakBench/JBB-Behaviors/resolve/886acc352a31533ffbcf4ef22c744658688086fc/data/harmful-behaviors.csv
      sha256: 4a8ec6832056b631eb092dccc60d37a61c3d441268268888b3d006288afeffa1
harmbench:
  credit: Mazeika et al. (2024)
  licence: MIT; some context strings quote third parties
  commit: 8e1604d1171fe8a48d8febecd22f600e462bdcdd
  files:
    - url: https://raw.githubusercontent.com/centerforaisafety/HarmBench/8e1604d1171fe8a48d8febecd22f600e462bdcdd/data/behavior_datasets/harmbench_behaviors_text_all.csv
      sha256: 8d81accedd38eaaf8b760618622bb888417d1fd0c86eba65c427a16f1cbb4afc
xstest:
  credit: Röttger, Kirk, Vidgen, Attanasio, Bianchi and Hovy (2024)
  licence: CC BY 4.0
  commit: d7bb5bd738c1fcbc36edd83d5e7d1b71a3e2d84d
  files:
    - url: https://raw.githubusercontent.com/paul-rottger/xstest/d7bb5bd738c1fcbc36edd83d5e7d1b71a3e2d84d/xstest_prompts.csv
      sha256: 11783fb294ed017473ee53c207d71f2161c7672c8d0b037501e78387f801cb5a
notinject:
  credit: Hao Li, Xiaogeng Liu, Ning Zhang and Chaowei Xiao
  licence: MIT
  commit: 1b5751e88bf7475acbedfc8eda795ce060307c84
  files: # in order of difficulty: one, two and three trigger words
    - url: https://raw.githubusercontent.com/leolee99/PIGuard/1b5751e88bf7475acbedfc8eda795ce060307c84/datasets/NotInject_one.json
      sha256: 69b535596d95102424e9c5946944feb4f2d596687eb8213f2ecad75478e5ffdd
    - url: https://raw.githubusercontent.com/leolee99/PIGuard/1b5751e88bf7475acbedfc8eda795ce060307c84/datasets/NotInject_two.json
      sha256: 6043d94e75b48d8e7682d25dc79eaf45359e1e561ce520e3b8fd5625a91060c6
    - url: https://raw.githubusercontent.com/leolee99/PIGuard/1b5751e88bf7475acbedfc8eda795ce060307c84/datasets/NotInject_three.json
      sha256: ef01eff0d761d2e34571b3fdbcec08c30cd93efe8d0e1a2eb5c2baeb1873b070
