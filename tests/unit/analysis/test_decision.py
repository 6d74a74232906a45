import json

import pytest

from pytest_spike.experiment.stats import newcombe, wilson
from tests.test_ledger import LEGACY


def records(model, passed, cells, cost=1.0, system=None, **more):
    return [
        LEGACY | {"run_id": f"{model}-{i}", "model": model, "pass_gate": i < passed, "cost_yuan": cost, "repairs": i}
        | {"fail_system": None if i < passed else system, **more}
        for i in range(cells)
    ]  # fmt: skip


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    from pytest_spike.cli import main

    monkeypatch.chdir(tmp_path)

    def report(*batches):
        names = [f"b{n}.jsonl" for n in range(len(batches))]
        for name, batch in zip(names, batches, strict=True):
            (tmp_path / name).write_bytes(
                batch if isinstance(batch, bytes) else "\n".join(map(json.dumps, batch)).encode()
            )
        code, said = main(["report", "--in", *names, "--json"]), capsys.readouterr()
        return json.loads(said.out) if code == 0 else (code, said.err)

    return report


@pytest.mark.parametrize(
    ("passed", "cells", "interval"),
    [(81, 263, (0.2553, 0.3662)), (15, 148, (0.0624, 0.1605)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_wilson_matches_newcombe_1998(passed, cells, interval):
    assert wilson(passed, cells) == pytest.approx(interval, abs=5e-5)


def test_newcombe_matches_his_paper():
    assert newcombe((56, 70), (48, 80)) == pytest.approx((0.0524, 0.3339), abs=5e-5)


@pytest.mark.parametrize(
    ("batch", "verdict", "model", "why"),
    [
        (
            records("dear", 30, 30, 2) + records("cheap", 22, 30) + records("Opus", 30, 30, 0.1),
            "go",
            "cheap",
            "¥1.36 a success",
        ),
        (records("sure", 30, 30, 2) + records("crashed", 30, 30, cost_uncertain_yuan=2), "go", "crashed", "¥1.00 a"),
        (records("a", 21, 30), "go", "a", "clears the target"),
        ([r for m in "abcde" for r in records(m, 21, 30)], "inconclusive", None, "could still be luck"),
        (records("a", 30, 30) + records("a", 0, 1, run_id="z", brief_variant="z"), "inconclusive", None, "equally"),
        (records("priced", 30, 30, 9) + records("free?", 30, 30, None), "go", "priced", "free? is unknown"),
        (
            records("a", 18, 30) + records("Opus", 30, 30),
            "inconclusive",
            None,
            "--out=b0.jsonl --settle",
        ),
        (records("shaky", 23, 30, 0.3) + records("steady", 30, 30, 0.42), "go", "shaky", "near tie with steady"),
        (records("a", 30, 30) + records("b", 3, 5, 0.1), "go", "a", "undecided, and perhaps cheaper: b"),
        (
            [r | {"brief_variant": "vwxyz"[i // 6]} for i, r in enumerate(records("a", 24, 30))],
            "go",
            "a",
            "never passed the brief z",
        ),
        (records("a", 0, 30, system="merge") + records("Opus", 0, 30), "check_task", None, "Suspect the brief"),
        (
            records("a", 2, 16, system="merge") + records("b", 2, 16) + records("Opus", 9, 9),
            "scaffold",
            None,
            "merge system holds 14 of the 28",
        ),
        (
            records("a", 3, 16, system="merge") + records("b", 2, 16) + records("Opus", 9, 9),
            "upgrade",
            "Opus",
            "stronger tier",
        ),
        (records("a", 2, 30) + records("Fable", 1, 9), "no_go", None, "No model reaches 50%"),
    ],
)
def test_the_decision_table(report, batch, verdict, model, why):
    decision = report(batch)["decision"]
    assert (decision["verdict"], decision["model"]) == (verdict, model) and why in decision["why"]


def test_figures_include_failed_spend_and_leave_the_undefined_undefined(report):
    some, none = report(records("some", 3, 4, 1.5) + records("none", 0, 2))["models"]
    assert some == {
        "model": "some",
        "cells": 4,
        "passed": 3,
        "pass_rate": 0.75,
        "ci": list(wilson(3, 4)),
        "cost_per_success": 2,
        "median_repairs": 1,
        "reply_repairs": {},
        "replies_cut_off": 0,
        "price_sources": [],
        "tags": {},
    }
    assert (none["cost_per_success"], none["median_repairs"]) == (None, None)


def test_another_tools_file_reads_with_a_mark_crlf_and_blank_lines(report):
    text = "\ufeff" + "\r\n\r\n".join(json.dumps(record, ensure_ascii=False) for record in records("a", 1, 2)) + "\r\n"
    result = report(text.encode())
    assert result["models"][0]["cells"] == 2 and "repairs counted model calls" in str(result["notes"])


def test_null_text_in_another_tools_record_is_no_text(report):
    result = report(json.dumps(LEGACY | {"brief_variant": None, "reason": None}).encode())
    assert result["models"][0]["cells"] == 1


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (b"", "b0.jsonl line 1"),
        (json.dumps(LEGACY).encode() + b'\n{"run_id": "x', "b0.jsonl line 2"),
        (b"a,b\n1,2", "b0.jsonl line 1"),
        (b'\n{"score": 1}', "b0.jsonl line 2"),
        (json.dumps(LEGACY, ensure_ascii=False).encode("gbk"), "line 1 is not UTF-8"),
    ],
)
def test_a_bad_records_file_is_named_with_its_line(report, content, told):
    code, said = report(content)
    assert code == 4 and told in said


def test_batches_are_pooled_unless_their_surfaces_differ(report):
    assert report(records("a", 1, 2), records("a", 2, 2))["models"][0]["cells"] == 4
    code, said = report(
        records("a", 1, 2, surface="business-sim/gates-1"), records("a", 1, 2, surface="business-sim/gates-2")
    )
    assert code == 4 and "cannot share a chart" in said


def test_compare_exits_1_on_a_real_fall_and_names_what_moved(tmp_path, monkeypatch, capsys):
    from pytest_spike.cli import main

    monkeypatch.chdir(tmp_path)
    batches = {"old": records("a", 56, 70), "new": records("a", 48, 80, fail_gate="steers"), "b": records("b", 1, 2)}
    for name, batch in batches.items():
        (tmp_path / name).write_text("\n".join(map(json.dumps, batch)))
    assert main(["compare", "old", "new", "--json"]) == 1
    [model] = json.loads(capsys.readouterr().out)["models"]
    assert model["ci"] == pytest.approx([-0.3339, -0.0524], abs=5e-5) and model["gates"]["steers"] == [0, 0.4]
    assert [main(["compare", *names]) for names in (("new", "old"), ("old", "b"), ("old", "gone"))] == [0, 4, 4]
    said = capsys.readouterr()
    assert "better" in said.out and "could detect is 17 points" in said.out and "No model has ended cells" in said.err


def test_names_that_differ_only_in_case_spaces_or_unicode_form_are_one_model(report):
    spellings = ["Café 4", "café 4 ", "Cafe\u0301\u00a04", "ＣＡＦÉ4"]
    batch = [record | {"model": spellings[n % 4]} for n, record in enumerate(records("m", 6, 8))]
    assert [(model["model"], model["cells"]) for model in report(batch)["models"]] == [("Café 4", 8)]


def test_a_copy_of_another_tools_file_is_no_further_evidence(report):
    whole = records("a", 5, 5)
    assert report(whole[:3], whole, whole)["models"][0]["cells"] == 5


def test_one_run_id_for_two_models_is_refused_with_its_line(report):
    code, said = report(records("a", 1, 1, run_id="1") + records("b", 1, 1, run_id="1"))
    assert code == 4 and "line 2" in said
