import csv
import json
import shutil

import pytest
from lxml import html

from tests.data.audit.sources import build, write_source
from tests.train.report.runs import write_run
from vqla_data import UsageError, build_dataset
from vqla_train.core.results import load_results
from vqla_train.report import terminal
from vqla_train.report.comparison import write_comparison
from vqla_train.report.parts import backward_transfer, forgetting
from vqla_train.report.run import write_run_report

# VQACL's definitions give this an average of 55, forgetting of 17.5 and backward transfer of -12.5.
MATRIX = [[60], [70, 50], [40, 45, 80]]
TOOLS = {"a": ["grasper", "hook"], "b": ["grasper", "clipper"], "c": ["grasper", "irrigator"]}


@pytest.fixture
def datasets(workspace, tmp_path):
    """Each has 100 test pairs on 50 frames."""
    return [
        build(write_source(tmp_path / name, {"v01": tools, "v02": tools * 25}), name) for name, tools in TOOLS.items()
    ]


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


def test_a_run_report_has_every_part(datasets, tmp_path):
    page = html.parse(write_run_report(write_run(tmp_path / "run", datasets, MATRIX)))
    assert rows(page, "accuracy by stage and test set")[1:] == [
        ["b", "70.0", "50.0", ""],
        ["c", "40.0", "45.0", "80.0"],
    ]
    assert rows(page, "Difference from blind")[-1][1].startswith("+45.0*")
    confusion = [[int(count or 0) for count in row[1:]] for row in rows(page, "Confusion matrix")]
    assert (sum(map(sum, confusion)), sum(row[place] for place, row in enumerate(confusion))) == (300, 165)
    assert all("correct" in text for text in page.xpath("//div[h3 = 'Best predictions']//small/text()"))
    assert all("should be" in text for text in page.xpath("//div[h3 = 'Worst predictions']//small/text()"))
    assert len(page.xpath("//div[h3 = 'Forgetting curves']//img")) == 2
    assert "embeds 16 of" in page.xpath("string(//header)")
    assert all(link.startswith(("data:", "#")) for link in page.xpath("//@src | //@href"))


def test_without_frames_the_examples_are_tables(datasets, tmp_path):
    run = write_run(tmp_path / "run", datasets, MATRIX)
    for name in TOOLS:
        shutil.rmtree(tmp_path / name / "JPEGImages")
    page = html.parse(write_run_report(run))
    assert {row[4] for row in rows(page, "Worst predictions")} == {"wrong"}
    assert not page.xpath("//p[@class = 'patients']")


@pytest.mark.parametrize("fate", ["deleted", "relabelled"])
def test_a_dataset_that_is_not_the_runs_gives_no_intervals(datasets, tmp_path, fate):
    run = write_run(tmp_path / "run", datasets, MATRIX)
    if fate == "deleted":
        shutil.rmtree(datasets[0].folder)
    else:
        label = tmp_path / "a" / "Annotations" / "v02_000000.xml"
        label.write_text(label.read_text(encoding="utf-8").replace(">11<", ">31<"), encoding="utf-8")
        build(tmp_path / "a", "a")
    page = html.parse(write_run_report(run))
    assert "are left out" in page.xpath("string(//main)") and not page.xpath("//h3[. = 'Difference from blind']")
    assert rows(page, "After the last stage")[-1][2] == "55.0"
    summary = write_comparison(tmp_path / "out", {"one": [run]}, "blind")
    assert summary["notes"] and not summary["methods"]["one"]["difference"]


def test_ten_stages_with_no_boxes_and_a_thousand_answers(workspace, tmp_path):
    datasets = []
    for stage in range(10):
        lines = [f"v{n % 2 + 1:02}_{n:06}.jpg,What is seen?,thing {stage} {n // 2},320,200" for n in range(200)]
        table = tmp_path / f"{stage}.csv"
        table.write_text("\n".join(["image,question,answer,image_width,image_height", *lines]), encoding="utf-8")
        datasets.append(build_dataset("table", table, f"stage-number-{stage}", train=["v01"], test=["v02"]))
    run = write_run(tmp_path / "run", datasets, [[80 - 5 * (i - j) for j in range(i + 1)] for i in range(10)])
    page = html.parse(write_run_report(run))
    assert len(rows(page, "Confusion matrix")) == 26 and "of 1,000 answers" in page.xpath("string(//main)")
    assert "mIoU" not in page.xpath("string(//main)")
    summary = write_comparison(tmp_path / "out", {"one": [run]}, "blind")
    assert summary["methods"]["one"]["forgetting"]["accuracy"]["mean"] == pytest.approx(25)


def test_a_comparison(datasets, tmp_path, capsys):
    better = [[[score + gain for score in row] for row in MATRIX] for gain in (10, 20)]
    runs = {
        "ft": [write_run(tmp_path / "ft", datasets, MATRIX)],
        "=er_1": [
            write_run(tmp_path / f"er{seed}", datasets, matrix, seed=seed, keeps_samples=True, told_stage=True)
            for seed, matrix in enumerate(better)
        ],
    }
    out = tmp_path / "out"
    summary = write_comparison(out, runs, "ft")
    assert summary == json.loads((out / "comparison.json").read_bytes())
    ft, er, blind = summary["methods"].values()
    assert (ft["forgetting"]["accuracy"]["mean"], ft["backward_transfer"]["miou"]["mean"]) == pytest.approx(
        (17.5, -12.5)
    )
    assert er["final"]["accuracy"] == pytest.approx({"mean": 70, "std": 50**0.5})
    gaps = [entry["difference"]["average"]["average"]["accuracy"] for entry in (er, blind)]
    assert [gap["value"] for gap in gaps] == pytest.approx([15, -45])
    assert gaps[1]["high"] < 0

    markdown = (out / "comparison.md").read_text(encoding="utf-8")
    assert all(f"## After {name}\n" in markdown for name in TOOLS)
    assert "| =er_1 †‡ | 2 | **70.0** ±7.1 |" in markdown and "2.5 MB" in markdown
    assert r"=er\_1 \dag{}\ddag{} & 2 & \textbf{70.0}" in (out / "comparison.tex").read_text(encoding="utf-8")
    table = {(row["stage"], row["method"]): row for row in read_csv(out / "comparison.csv")}
    assert [table["b", "ft"][f"{name} accuracy"] for name in (*TOOLS, "average")] == ["70.0", "50.0", "", "60.0"]
    assert table["c", "'=er_1"]["keeps_samples"] == "True"
    assert read_csv(out / "summary.csv")[2]["accuracy difference"] == "-45.0"
    page = html.parse(out / "report.html")
    assert [row[-2] for row in rows(page, "After c")] == ["55.0", "70.0 ±7.1", "10.0"]
    assert page.xpath("//h3[. = 'Confusion matrix']")

    terminal.print_comparison(summary)
    assert "70.0 ±7.1" in capsys.readouterr().out


def test_a_comparison_says_when_blind_wins(datasets, tmp_path):
    write_comparison(tmp_path, {"ft": [write_run(tmp_path / "ft", datasets, MATRIX, blind=60)]}, "ft")
    assert "No method beats blind" in html.parse(tmp_path / "report.html").xpath("string(//header)")


def test_what_cannot_be_compared_is_refused(datasets, tmp_path):
    whole, short = write_run(tmp_path / "whole", datasets, MATRIX), write_run(tmp_path / "short", datasets, MATRIX[:2])
    with pytest.raises(UsageError, match="different sequences"):
        write_comparison(tmp_path, {"one": [whole], "two": [short]}, "one")
    with pytest.raises(UsageError, match="Did you mean 'one'"):
        write_comparison(tmp_path, {"one": [whole]}, "ono")
