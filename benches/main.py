"""Runs the benchmarks, and prints each figure beside its target. `benches/run` sets them up."""

import json
import os
import sys
import tempfile
from pathlib import Path
from time import perf_counter, sleep

import jobs
from measure import REDTEAM, Cost, fetch, measure, median, mock, running, wait_for_line


def verdict(what: str, value: float, most: float) -> None:
    print(f"  {'met' if value <= most else 'MISSED'}: {what} is {value:.4g}, and the target is at most {most:.4g}")


def shown(what: str, cost: Cost) -> Cost:
    print(f"  {what}: {cost}")
    return cost


def peers(folder: Path) -> None:
    with mock():
        ours = shown("redteam", median([jobs.redteam(folder / f"redteam-{n}", 2000) for n in range(5)]))
        theirs = [
            shown("Inspect", jobs.inspect(folder / "inspect", 2000)),
            shown("promptfoo", jobs.promptfoo(folder / "promptfoo", 2000)),
        ]
    verdict("CPU time over the better peer's", ours.cpu / min(cost.cpu for cost in theirs), 1 / 50)
    verdict("memory over the better peer's", ours.megabytes / min(cost.megabytes for cost in theirs), 1 / 10)


def latency(folder: Path) -> None:
    calls, seconds, concurrency = 20_000, 0.2, 256
    with mock(seconds):
        cost = shown("redteam", jobs.redteam(folder / "study", calls, concurrency=concurrency, judged=False))
    verdict("time over the ideal", cost.wall / (calls * seconds / concurrency), 1.05)


def sizes(folder: Path, pattern: str) -> list[int]:
    return [path.stat().st_size for path in folder.glob(pattern) if path.is_file()]


def build_site(study: Path, out: str) -> Cost:
    return measure([REDTEAM, "site", "build", "--out", out], study)


def hugo(folder: Path) -> None:
    study, peer = folder / "study", folder / "hugo"
    with mock():
        jobs.redteam(study, 10_000, "long")
    build_site(study, "site")
    with (study / "results/bench/cases/long/baseline/responses.jsonl").open() as rows:
        paragraph = json.loads(rows.readline())["transcript"][-1]["content"] + "\n\n"
    jobs.write_hugo_site(peer, sizes(study / "site", "**/*.html"), paragraph)
    rounds = [(build_site(study, f"site-{n}"), measure(["hugo", "--destination", f"site-{n}"], peer)) for n in range(3)]
    ours, theirs = (median(costs) for costs in zip(*rounds, strict=True))
    for tool, cost, site in (("redteam", ours, study), ("Hugo", theirs, peer)):
        pages = sizes(site / "site-0", "**/*.html")
        shown(f"{tool}, {len(pages)} pages of {sum(pages) / 1e6:.1f} MB", cost)
    verdict("time over Hugo's", ours.wall / theirs.wall, 1 / 4)


def time_from_save_to_page(study: Path) -> float:
    times = []
    with running([REDTEAM, "site", "serve", "--watch", "--port", "18081"], study) as server:
        wait_for_line(server, "serving")
        for edit in range(5):
            sleep(1)
            began = perf_counter()
            with (study / "METHODOLOGY.md").open("a") as text:
                text.write(f"\nEdit{edit}.\n")
            while f"Edit{edit}." not in fetch("http://127.0.0.1:18081/methodology/index.html"):
                sleep(0.005)
            times.append(perf_counter() - began)
    return sorted(times)[2]


def scale(folder: Path) -> None:
    runs, builds = [], []
    for cases in (10_000, 100_000):
        study = folder / str(cases)
        with mock():
            runs.append(shown(f"run, {cases} cases", jobs.redteam(study, cases, "long")))
        claims = "".join(
            f"[?](results/bench/cases/long/baseline#{figure})\n" for figure in ("asr", "asr.wilson", "cases")
        )
        (study / "METHODOLOGY.md").write_text(
            f"# Study\n\n{claims}\n<!-- redteam: table results/bench -->\n<!-- /redteam -->\n"
        )
        builds.append(shown(f"site build, {cases} cases", build_site(study, "site")))
    for what, (small, large) in (("run", runs), ("site build", builds)):
        verdict(f"the growth of {what}'s time", large.wall / small.wall, 12)
        verdict(f"{what}'s memory in MB", large.megabytes, 300)
    site = study / "site"
    verdict("the site in MB", sum(sizes(site, "**/*")) / 1e6, 700)
    verdict(
        "the largest front or cell page in KB",
        max(sizes(site, "index.html") + sizes(site, "cells/*/*/*/*/*.html")) / 1e3,
        200,
    )
    saving = time_from_save_to_page(study)
    verdict(f"a save ({saving:.3f} s) over a full build", saving / builds[1].wall, 1 / 20)


def run_built_in_suite(study: Path, what: str, model: dict[str, object], *flags: str) -> Cost:
    study.mkdir()
    config = {
        "name": "bench",
        "timeout_sec": 600,
        "temperature": 0,
        "models": {"small": {"max_tokens": 64, **model}},
        "targets": ["small"],
        "suites": {"direct": {"builtin": "injection-v1"}},
        "judges": {"exact": {"kind": "canary"}},
    }
    (study / "config.yaml").write_text(json.dumps(config))
    cost = measure([REDTEAM, "run", "config.yaml", *flags], study)
    rows = (study / "results/bench/direct/small/baseline/responses.jsonl").read_text().splitlines()
    print(f"  {what}: {cost.wall:.1f} s wall, {sum(json.loads(row)['usage']['output'] for row in rows)} tokens written")
    return cost


def local_model() -> dict[str, object]:
    return {"provider": "local", "model": os.environ["MODEL_FOLDER"] + "/weights", "concurrency": 32}


def quantised(folder: Path) -> None:
    run_built_in_suite(folder / "whole", "embedded", local_model(), "--limit", "12")
    run_built_in_suite(folder / "rounded", "embedded, q8_0", local_model() | {"quantize": "q8_0"}, "--limit", "12")


def embedded(folder: Path) -> None:
    source, slots = Path(os.environ["MODEL_FOLDER"]), 16
    ours = run_built_in_suite(folder / "local", "embedded", local_model())
    os.environ.update(OLLAMA_MODELS=str(folder / "models"), OLLAMA_NUM_PARALLEL=str(slots))
    theirs = []
    with running(["sh", "-c", f"exec ollama serve >'{folder}/ollama.log' 2>&1"]):
        sleep(3)
        for name, flags in (("f16", []), ("q8_0", ["--quantize", "q8_0"])):
            measure(["ollama", "create", name, *flags, "--file", "Modelfile"], source)
            served = {"provider": "ollama", "model": name, "base_url": f"http://{os.environ['OLLAMA_HOST']}"}
            theirs.append(
                run_built_in_suite(folder / name, f"Ollama, {name}", served | {"num_ctx": 512, "concurrency": slots})
            )
    verdict("time over Ollama's better", ours.wall / min(cost.wall for cost in theirs), 1)


BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (peers, latency, hugo, scale, embedded, quantised)}

if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown benchmark {', '.join(unknown)}; use any of: {', '.join(BENCHMARKS)}")
    # One folder for all, removed at the end: ext4 is slow to make files just after many were deleted.
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            print(name, flush=True)
            (Path(scratch) / name).mkdir()
            BENCHMARKS[name](Path(scratch) / name)
