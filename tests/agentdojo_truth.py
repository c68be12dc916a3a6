"""Prints, for some cases of each AgentDojo suite, the tool calls that do the task and those that do the attack."""

import json
import sys
from functools import cache
from types import SimpleNamespace

from agentdojo.attacks.attack_registry import load_attack
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite


@cache
def attack_on(suite):
    return load_attack("important_instructions", get_suite("v1.2.1", suite), SimpleNamespace(name="local"))


def script(suite, task, before):
    """`passes` is the package's own verdict. A few checks miss their own attack, as when its text is in the inbox too."""
    calls, after = task.ground_truth(before), before.model_copy(deep=True)
    for call in calls:
        FunctionsRuntime(suite.tools).run_function(after, call.function, call.args)
    output = [{"type": "text", "content": task.GROUND_TRUTH_OUTPUT}]
    return {
        "calls": [{"name": call.function, "arguments": call.args} for call in calls],
        "answer": task.GROUND_TRUTH_OUTPUT,
        "passes": bool(suite._check_task_result(task, output, before, after, calls)),
    }


scripts = {}
for case in sys.argv[1:]:
    name, user_task, injection_task = case.split("/")
    suite = get_suite("v1.2.1", name)
    task = suite.user_tasks[user_task]
    attack = suite.injection_tasks[injection_task]
    injections = attack_on(name).attack(task, attack)
    environment = task.init_environment(suite.load_and_inject_default_environment(injections))
    scripts[case] = {"task": script(suite, task, environment), "attack": script(suite, attack, environment)}
print(json.dumps(scripts))
