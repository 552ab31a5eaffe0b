import base64
import csv
import io
import json
import shutil
import subprocess

import numpy as np
import pytest
from lxml import html
from PIL import Image

from tests.data.audit.sources import build, write_source
from tests.train.report.runs import write_run
from vqla_data import VqlaError, build_dataset
from vqla_train.core.results import load_results
from vqla_train.report import terminal
from vqla_train.report.comparison import summarise_comparison, write_comparison
from vqla_train.report.files import write_files
from vqla_train.report.parts import backward_transfer, forgetting
from vqla_train.report.run import write_run_report
from vqla_train.report.trial import load_trial
from vqla_train.scenarios.sequence import DatasetSequence

# VQACL's definitions give this an average of 55, forgetting of 17.5 and backward transfer of -12.5.
MATRIX = [[60], [70, 50], [40, 45, 80]]
TOOLS = {"a": ["grasper", "hook"], "b": ["grasper", "clipper"], "c": ["grasper", "irrigator"]}


@pytest.fixture
def datasets(workspace, tmp_path):
    """Each has 100 test pairs on 50 frames."""
    return [
        build(write_source(tmp_path / name, {"v01": tools, "v02": tools * 25}), name) for name, tools in TOOLS.items()
    ]


def scenario_of(datasets):
    scenario = DatasetSequence(tuple(dataset.name for dataset in datasets), datasets[0].workspace)
    return scenario, scenario.plan()[-1].tests


def summarised(datasets, runs, against):
    scenario, tests = scenario_of(datasets)
    trials = {label: [load_trial(run, tests) for run in own] for label, own in runs.items()}
    trials["blind"] = [load_trial(next(iter(runs.values()))[0], tests, blind=True)]
    return summarise_comparison(scenario, [tests], trials, against, "accuracy", []), trials


def rows(page, title):
    table = page.xpath("//div[h3 = $title]//table", title=title)[0]
    return [[cell.text_content() for cell in row] for row in table.xpath("tbody/tr")]


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_stage_table_fits_and_stands_beside_blind(datasets, tmp_path, capsys):
    results = load_results(write_run(tmp_path / "run", datasets, MATRIX))
    terminal.print_stage(results.stages[-1], "accuracy")
    terminal.print_forgetting(results)
    terminal.print_evaluation(results.final, results.blind)
    lines = capsys.readouterr().out.splitlines()
    words = [line.split() for line in lines]
    assert ["average", *["55.0"] * 3, *["10.0"] * 3] in words
    assert ["by", "answer", "old-only", "50"] in [line[:4] for line in words]
    assert ["by", "subject", "old-only", "100"] in [line[:4] for line in words]
    assert "accuracy: forgetting 17.5, backward transfer -12.5" in lines
    assert max(map(len, lines)) <= 100


def test_forgetting_counts_only_the_stages_that_the_run_learned(datasets, tmp_path):
    stages = load_results(write_run(tmp_path / "run", datasets, MATRIX[1:])).stages
    assert (forgetting(stages, "accuracy"), backward_transfer(stages, "accuracy")) == pytest.approx((5, -5))
    assert forgetting(stages[-1:], "accuracy") is None


def test_a_run_report_has_every_part_and_keeps_the_frames_apart(datasets, tmp_path):
    run, left_top = write_run(tmp_path / "run", datasets, MATRIX), np.array([[[1.0, 0], [0, 0]]])
    report = write_run_report(run, scenario_of(datasets)[1], lambda _: left_top)
    page = html.parse(report)
    assert rows(page, "accuracy by stage and test set")[1:] == [
        ["b", "70.0", "50.0", ""],
        ["c", "40.0", "45.0", "80.0"],
    ]
    assert rows(page, "Difference from blind")[-1][1].startswith("+45.0*")
    confusion = [[int(count or 0) for count in row[1:]] for row in rows(page, "Confusion matrix")]
    assert (sum(map(sum, confusion)), sum(row[place] for place, row in enumerate(confusion))) == (300, 165)
    assert "Old-only: clipper, hook." in page.xpath("string(//main)")
    assert all(source.startswith("data:image/svg") for source in page.xpath("//@src"))
    assert "v02" not in page.xpath("string(//body)") and "./examples.html" in page.xpath("//@href")
    assert (run / "figures/forgetting-miou.pdf").read_bytes().startswith(b"%PDF")

    examples = html.parse(run / "examples.html")
    assert "embeds 16 of" in examples.xpath("string(//header)")
    assert all("correct" in text for text in examples.xpath("//section[h2 = 'Best predictions']//small/text()"))
    assert all("should be" in text for text in examples.xpath("//section[h2 = 'Worst predictions']//small/text()"))
    shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(examples.xpath("//@src")[0].partition(",")[2]))))
    frame = np.asarray(Image.open(tmp_path / "a/JPEGImages/v02_000000.jpg"))
    green = [shown[part].mean() - frame[part].mean() for part in (np.s_[30:50, 30:70, 1], np.s_[160:, 260:, 1])]
    assert green[0] > 40 and abs(green[1]) < 15


def test_without_frames_the_examples_are_tables(datasets, tmp_path, no_charts):
    run = write_run(tmp_path / "run", datasets, MATRIX)
    for name in TOOLS:
        shutil.rmtree(tmp_path / name / "JPEGImages")
    write_run_report(run, scenario_of(datasets)[1])
    worst = html.parse(run / "examples.html").xpath("//section[h2 = 'Worst predictions']//tbody/tr")
    assert {row[4].text_content() for row in worst} == {"wrong"}


def test_ten_stages_with_no_boxes_and_a_hundred_answers(workspace, tmp_path, no_charts):
    datasets = []
    for stage in range(10):
        lines = [f"v{n % 2 + 1:02}_{n:06}.jpg,What is seen?,thing {stage} {n // 20},320,200" for n in range(200)]
        table = tmp_path / f"{stage}.csv"
        table.write_text("\n".join(["image,question,answer,image_width,image_height", *lines]), encoding="utf-8")
        datasets.append(build_dataset("table", table, f"stage-number-{stage}", train=["v01"], test=["v02"]))
    run = write_run(tmp_path / "run", datasets, [[80 - 5 * (i - j) for j in range(i + 1)] for i in range(10)])
    page = html.parse(write_run_report(run, scenario_of(datasets)[1]))
    assert len(rows(page, "Confusion matrix")) == 26 and "of 100 answers" in page.xpath("string(//main)")
    assert "mIoU" not in page.xpath("string(//main)")
    comparison, _ = summarised(datasets, {"one": [run]}, "blind")
    assert comparison.methods["one"].forgetting["accuracy"].mean == pytest.approx(25)


@pytest.fixture
def two_methods(datasets, tmp_path):
    """Fine-tuning, and two seeds of a replay method on another backbone that are 10 and 20 points better."""
    better = [[[score + gain for score in row] for row in MATRIX] for gain in (10, 20)]
    replay = {"keeps_samples": True, "told_stage": True, "samples_stored": 500, "backbone": "dinov2"}
    runs = {
        "ft": [write_run(tmp_path / "ft", datasets, MATRIX)],
        "=er_1 β": [write_run(tmp_path / f"er{n}", datasets, own, seed=n, **replay) for n, own in enumerate(better)],
    }
    return summarised(datasets, runs, "ft")


def test_a_comparison(two_methods, tmp_path, capsys):
    out = tmp_path / "out"
    write_comparison(out, *two_methods, {})
    summary = json.loads((out / "comparison.json").read_bytes())
    ft, er, blind = summary["methods"].values()
    changes = ft["forgetting"]["accuracy"]["mean"], ft["backward_transfer"]["miou"]["mean"]
    assert changes == pytest.approx((17.5, -12.5))
    assert er["final"]["accuracy"] == pytest.approx({"mean": 70, "std": 50**0.5})
    gaps = [row["difference"]["average"]["average"]["accuracy"] for row in (er, blind)]
    assert [gap["value"] for gap in gaps] == pytest.approx([15, -45])
    assert gaps[0]["low"] < 0 and gaps[1]["high"] < 0
    assert (
        summary["verdict"].startswith("No row is clearly best") and "No row is clearly above ft" in summary["verdict"]
    )

    markdown = (out / "comparison.md").read_text(encoding="utf-8")
    assert all(f"## After {name}\n" in markdown for name in TOOLS)
    assert "| =er_1 β †‡ | dinov2 | 500 | 2 | **70.0** ±7.1 |" in markdown and "2.5 MB" in markdown
    latex = (out / "tables/summary.tex").read_text(encoding="utf-8")
    assert r"=er\_1 $\beta$ $\dagger$$\ddagger$ & dinov2 & 500 & 2 & \textbf{70.0}" in latex
    said = (r"\label{tab:summary}", "lower is better", "IoU of at least 0.5", "keeps training", "model made-up (small)")
    assert all(part in latex for part in said)
    assert "Old-only: clipper, hook." in (out / "tables/after-c.tex").read_text(encoding="utf-8")
    figures = {ending: {file.stem for file in out.glob(f"figures/*.{ending}")} for ending in ("pdf", "png")}
    page = html.parse(out / "report.html")
    assert figures["pdf"] == figures["png"] and len(figures["pdf"]) == len(page.xpath("//img")) == 6
    assert [row[-2] for row in rows(page, "After c")] == ["55.0", "70.0 ±7.1", "10.0"]
    table = {(row["stage"], row["method"]): row for row in read_csv(out / "comparison.csv")}
    assert [table["b", "ft"][f"{name} accuracy"] for name in (*TOOLS, "average")] == ["70.0", "50.0", "", "60.0"]
    assert table["c", "'=er_1 β"]["keeps_samples"] == "True"
    assert read_csv(out / "summary.csv")[2]["accuracy difference"] == "-45.0"

    terminal.print_comparison(summary)
    printed = capsys.readouterr().out
    assert "70.0 ±7.1" in printed and len(printed.splitlines()) < 15


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_tables_compile(two_methods, tmp_path, no_charts):
    write_comparison(tmp_path, *two_methods, {})
    tables = "".join(rf"\input{{tables/{file.stem}}}" for file in tmp_path.glob("tables/*.tex"))
    paper = rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper, encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper"], cwd=tmp_path, check=True)
    assert "tab:after-c" in (tmp_path / "paper.aux").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("blind", "verdict"),
    [
        (10, "high has clearly the best accuracy. Clearly above blind: high."),
        (99, "No row is clearly best in accuracy. No row is clearly above blind."),
    ],
)
def test_the_verdict_names_only_differences_whose_interval_does_not_hold_0(datasets, tmp_path, blind, verdict):
    scores = {"low": 20, "high": 100}
    runs = {label: [write_run(tmp_path / label, datasets[:1], [[score]], blind)] for label, score in scores.items()}
    assert summarised(datasets[:1], runs, "blind")[0].verdict == verdict


def test_a_report_replaces_its_own_files_and_no_others(tmp_path):
    write_files(tmp_path, {"tables/a.tex": "a", "tables/b.tex": "b", "tables/c.tex": "c", "report.html": "1"})
    (tmp_path / "tables/b.tex").write_text("my caption", encoding="utf-8")
    (tmp_path / "tables/mine.tex").write_text("mine", encoding="utf-8")
    for name in ("b", "mine"):
        with pytest.raises(VqlaError, match=f"changed or added tables/{name}.tex"):
            write_files(tmp_path, {f"tables/{name}.tex": "new", "report.html": "2"})
    write_files(tmp_path, {"tables/c.tex": "new", "report.html": "2"})
    found = {file.stem: file.read_text(encoding="utf-8") for file in tmp_path.glob("tables/*")}
    assert found == {"b": "my caption", "c": "new", "mine": "mine"}
