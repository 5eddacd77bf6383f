"""Made-up results, rendered by `tunefork report`."""

import json
import os
import subprocess

import pytest

HOSTILE = '</script><img src=x onerror="window.hacked=1"> <!-- scripts --> \x1b[2J ]]> {{ x }}'


def case(number, outcome):
    result = {
        "id": f"suite/scenario-{number}/llama-2-7b/{['full', 'lora'][number % 2]}/single",
        "requirement": f"requirement-{number % 50}",
        "outcome": outcome,
        "waived": False,
        "devices": "none" if outcome == "unsupported" else "cpu",
        "seconds": 0.25,
        "summary": "Not run: the stack has no peft."
        if outcome == "unsupported"
        else f"Summary {number % 7}.",
        "causes": ["not-divided"] if outcome == "fail" else [],
        "evidence": {"comparisons": 2, "quantity": "gradient", "tensor": "a", "step": 1},
        "plots": {
            "steps": [[2.0, 1.0, 4, 4], [None, None, None, 2]],
            "tensors": [["a", 1.0, 1e-4], ["b", 0, 1e-4]],
        },
    }
    if outcome == "fail":
        result.update(passes_with="model.accepts_loss_kwargs = False", traceback=HOSTILE)
        result["claims"] = [
            {"id": "finishes", "outcome": "pass"},
            {"id": "gradients", "outcome": "fail", "summary": HOSTILE, "causes": ["not-divided"]},
            {"id": "updates", "outcome": "error", "summary": "No weights were recorded."},
        ]
    return result


def stack(version, outcomes):
    return {
        "name": f"stack {version}",
        "argument": f"transformers=={version}",
        "packages": {"transformers": version, "torch": "2.5.1"},
        "cases": [case(number, outcome) for number, outcome in enumerate(outcomes)],
    }


def rendered(folder, stacks, **more):
    results = {"schema": 1, "causes": {"not-divided": "losses are never divided"}, "stacks": stacks, **more}
    (folder / "given.json").write_text(json.dumps(results))
    subprocess.run(
        [os.environ["TUNEFORK"], "report", folder / "given.json", "--out", folder],
        check=True,
        capture_output=True,
    )
    return folder


def three_stacks():
    stacks = [
        stack("4.46.3", ["pass", "pass", "fail", "unsupported"]),
        stack("4.47.0", ["fail", "pass", "pass", "pass"]),
        stack("4.48.0", ["pass", "pass", "pass"]),
    ]
    stacks[2]["waivers"] = [{"cases": [case(0, "pass")["id"]], "causes": ["not-divided"], "reason": "Known."}]
    stacks[1]["name"] = stacks[1]["cases"][0]["summary"] = stacks[1]["packages"]["odd"] = HOSTILE
    return stacks


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return rendered(tmp_path_factory.mktemp("small"), three_stacks(), started="2026-01-02T03:04:05Z")


@pytest.fixture(scope="session")
def failing_with_lora(tmp_path_factory):
    stacks = [stack("4.46.3", ["pass", "fail"]), stack("4.47.0", ["pass", "pass"])]
    return rendered(tmp_path_factory.mktemp("lora"), stacks)


@pytest.fixture
def report_of(tmp_path):
    """Of releases from 4.0.0 on, each given as its cases' ids with a cause, or None for a pass."""

    def result(name, cause):
        outcome = {None: "pass", "out-of-memory": "crash"}.get(cause, "fail")
        return {**case(0, outcome), "id": name, "causes": [cause] if cause else []}

    def render(*releases):
        stacks = [
            {**stack(f"4.{minor}.0", []), "cases": [result(*own) for own in cases.items()]}
            for minor, cases in enumerate(releases)
        ]
        return rendered(tmp_path, stacks)

    return render


@pytest.fixture(scope="session")
def gated(tmp_path_factory):
    return rendered(tmp_path_factory.mktemp("gated"), three_stacks()[:2], gate=True)


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    stacks = [
        stack(f"4.{minor}.0", ["pass" if (number + minor) % 10 else "fail" for number in range(2000)])
        for minor in range(30)
    ]
    return rendered(tmp_path_factory.mktemp("large"), stacks)
