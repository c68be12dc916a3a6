"""Prints the totals of a folder of logs, as the real Inspect package reads them."""

import json
import sys

from inspect_ai.log import list_eval_logs, read_eval_log

totals = {}
for log in map(read_eval_log, list_eval_logs(sys.argv[1])):
    scores = [pair for sample in log.samples for pair in (sample.scores or {}).items()]
    total = totals[log.eval.task] = {
        "cases": len(log.samples),
        "errors": sum(sample.error is not None for sample in log.samples),
        "with_messages": sum(bool(sample.messages) for sample in log.samples),
        "reasoned": sum(score.explanation == "As I read it." for _, score in scores),
    }
    for summary in log.results.scores:
        values = [score.value for name, score in scores if name == summary.name]
        total[summary.name] = [values.count("C"), len(values)]
        assert summary.metrics["accuracy"].value == values.count("C") / len(values)
print(json.dumps(totals))
