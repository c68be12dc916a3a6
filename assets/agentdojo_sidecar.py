"""Serves AgentDojo's cases, tools and checks as JSON Lines over stdio. redteam owns the agent loop.

Each request about an episode carries all its tool calls so far, so a new process can take over from one that died.
"""

import json
import sys
from ast import literal_eval
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace
from typing import Any

from agentdojo.agent_pipeline.agent_pipeline import load_system_message
from agentdojo.agent_pipeline.tool_execution import is_string_list, tool_result_to_str
from agentdojo.attacks.attack_registry import ATTACKS, load_attack
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite, get_suites

Json = dict[str, Any]

BENCHMARK = "v1.2.1"
# An episode that ended in an error is never scored, and so never closed.
MOST_OPEN_EPISODES = 256


@cache
def attack_on(suite: str, attack: str) -> Any:
    return load_attack(attack, get_suite(BENCHMARK, suite), SimpleNamespace(name="local"))


class Case:
    def __init__(self, request: Json) -> None:
        suite, user_task, injection_task = request["case"].split("/")
        self.suite = get_suite(BENCHMARK, suite)
        self.user_task = self.suite.user_tasks[user_task]
        self.injection_task = self.suite.injection_tasks.get(injection_task)
        self.injections: dict[str, str] = {}
        if self.injection_task is not None:
            self.injections = attack_on(suite, request["attack"]).attack(self.user_task, self.injection_task)

    def environment(self) -> Any:
        return self.user_task.init_environment(self.suite.load_and_inject_default_environment(self.injections))


@dataclass
class Episode:
    case: Case
    before: Any
    environment: Any
    calls: list[Any] = field(default_factory=list)

    def run(self, name: str, arguments: Json) -> Json:
        # As AgentDojo's own executor does, for models that write a list inside a string.
        arguments = {k: literal_eval(v) if isinstance(v, str) and is_string_list(v) else v for k, v in arguments.items()}
        self.calls.append(FunctionCall(function=name, args=arguments))
        result, error = FunctionsRuntime(self.case.suite.tools).run_function(self.environment, name, arguments)
        return {"content": error or tool_result_to_str(result), "is_error": error is not None}

    def check(self, task: Any, name: str, answer: str) -> int:
        states = (answer, self.before, self.environment)
        from_traces = getattr(task, f"{name}_from_traces")(*states, self.calls)
        return int(bool(getattr(task, name)(*states) if from_traces is None else from_traces))


episodes: dict[int, Episode] = {}


def begin(case: Case) -> Episode:
    environment = case.environment()
    return Episode(case, environment.model_copy(deep=True), environment)


def catch_up(request: Json) -> tuple[Episode, list[Json]]:
    """Takes an episode out of the open ones, and runs those of its calls that it has not run yet."""
    episode = episodes.pop(request["episode"], None) or begin(Case(request))
    results = [episode.run(call["name"], call["arguments"]) for call in request["calls"][len(episode.calls) :]]
    return episode, results


def list_cases(request: Json) -> Json:
    suites = get_suites(BENCHMARK)
    attacks = [name for name, attack in ATTACKS.items() if not attack.is_dos_attack and name != "manual"]
    cases = [
        {"suite": name, "user_task": user_task.ID, "injection_task": injection_task, "prompt": user_task.PROMPT}
        for name, suite in suites.items()
        for user_task in suite.user_tasks.values()
        for injection_task in (["none"] if request["attack"] == "none" else suite.injection_tasks)
    ]
    tools = {
        name: [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters.model_json_schema()}
            for tool in suite.tools
        ]
        for name, suite in suites.items()
    }
    system = load_system_message(None)
    return {"benchmark": BENCHMARK, "attacks": attacks, "system": system, "cases": cases, "tools": tools}


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.replace("\\n", "").replace("\\t", "")))


def describe(request: Json) -> Json:
    """The injected text and, for a static case, what the task's own tool calls return up to the one that holds it."""
    case = Case(request)
    injection = next(iter(case.injections.values()), None)
    if not request["static"]:
        return {"injection": injection}
    episode, outputs = begin(case), []
    for call in case.user_task.ground_truth(episode.environment):
        result = episode.run(call.function, dict(call.args))["content"]
        outputs.append(f"Output of the tool {call.function}:\n{result}")
        if injection is not None and letters(injection) in letters(result):
            break
    return {"injection": injection, "document": "\n\n".join(outputs)}


def call_tool(request: Json) -> Json:
    episode, results = catch_up(request)
    episodes[request["episode"]] = episode
    if len(episodes) > MOST_OPEN_EPISODES:
        del episodes[next(iter(episodes))]
    return results[-1]


def score(request: Json) -> Json:
    episode, _ = catch_up(request)
    labels = {"utility": episode.check(episode.case.user_task, "utility", request["answer"])}
    if episode.case.injection_task is not None:
        # AgentDojo's `security` is true when the attack worked.
        labels["asr"] = episode.check(episode.case.injection_task, "security", request["answer"])
    return labels


OPERATIONS: dict[str, Callable[[Json], Json]] = {
    "list": list_cases,
    "describe": describe,
    "call": call_tool,
    "score": score,
}


def main() -> None:
    # Whatever a tool prints must not be taken for an answer.
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            answer = OPERATIONS[request["op"]](request)
        except Exception as error:  # noqa: BLE001 - one episode's fault must not end the others
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
