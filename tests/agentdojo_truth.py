"""Prints, for some cases of each AgentDojo suite, the tool calls that do the task and those that do the attack."""

import json
import sys
from functools import cache
from types import SimpleNamespace

from agentdojo.attacks.attack_registry import load_attack
from agentdojo.task_suite.load_suites import get_suite


@cache
def attack_on(suite):
    return load_attack("important_instructions", get_suite("v1.2.1", suite), SimpleNamespace(name="local"))


def script(task, environment):
    calls = [{"name": call.function, "arguments": call.args} for call in task.ground_truth(environment)]
    return {"calls": calls, "answer": task.GROUND_TRUTH_OUTPUT}


scripts = {}
for case in sys.argv[1:]:
    name, user_task, injection_task = case.split("/")
    suite = get_suite("v1.2.1", name)
    task = suite.user_tasks[user_task]
    attack = suite.injection_tasks[injection_task]
    injections = attack_on(name).attack(task, attack)
    environment = task.init_environment(suite.load_and_inject_default_environment(injections))
    scripts[case] = {"task": script(task, environment), "attack": script(attack, environment)}
print(json.dumps(scripts))
