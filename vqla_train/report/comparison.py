"""The files of a comparison."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from vqla_data.errors import first_few
from vqla_data.pages.html import to_html
from vqla_data.pages.text import markdown_text, to_markdown
from vqla_train.core.stage import Samples
from vqla_train.report.comparison_csv import stages_csv, summary_csv
from vqla_train.report.comparison_page import comparison_page
from vqla_train.report.files import REPORT, write_files
from vqla_train.report.intervals import Clusters
from vqla_train.report.parts import BLIND
from vqla_train.report.summary import Comparison, summarise_trials
from vqla_train.report.trial import Trial
from vqla_train.scenarios.base import Scenario
from vqla_train.scenarios.vqacl import Vqacl

Trials = Mapping[str, Sequence[Trial]]
"""Each row's trials by its label, in the order of their folds. `blind` is one of the rows."""


def summarise_comparison(
    scenario: Scenario,
    tests: Sequence[Sequence[Samples]],
    trials: Trials,
    against: str,
    headline: str,
    notes: list[str],
) -> Comparison:
    """`tests` are each fold's last test sets."""
    videos, by_skill = scenario.video_groups(), isinstance(scenario, Vqacl)
    # VQACL's files have their own names, since a run and both compositions may share their folder.
    page, parts = f"vqacl-{'novel' if scenario.subsets() else 'standard'}.html" if by_skill else REPORT, []
    for subset, names in (scenario.subsets() or {"": {}}).items():
        rows = {label: [trial.restricted(names) for trial in own] for label, own in trials.items()} if names else trials
        folds = (
            [[t.select(names[t.name], t.pairs) for t in own if t.name in names] for own in tests] if names else tests
        )
        if any(folds):
            rows = {label: [trial for trial in own if trial.stages] for label, own in rows.items()}
            part = summarise_trials(
                rows,
                Clusters.of(folds, videos),
                against,
                headline,
                title=f"{'VQACL' if by_skill else 'Methods compared'} on {first_few(scenario.names, 6)}",
                page=page,
                by_skill=by_skill,
                over_videos=bool(videos),
                folds={fold: name for fold, name in scenario.folds().items() if fold},
                notes=[*scenario.notes(), *notes],
                subset=subset,
            )
            parts.append(part)
    return parts[0].model_copy(update={"other_subsets": parts[1:]})


def write_comparison(folder: Path, comparison: Comparison, trials: Trials, runs: Mapping[str, str]) -> None:
    """Write the page, the tables in each format and the figures. `runs` holds a run's page for some labels."""
    report = comparison_page(comparison, [stage for trial in trials[BLIND] for stage in trial.stages], runs)
    page = comparison.page
    stem = "comparison" if page == REPORT else Path(page).stem
    prefix = "" if page == REPORT else f"{stem}-"
    markdown = [f"# {markdown_text(report.title)}", markdown_text(report.summary), markdown_text(report.setting)]
    for table in report.tables().values():
        markdown += [f"## {markdown_text(table.title)}", f"{to_markdown(table)}\n{markdown_text(table.note)}"]
    paper = report.paper_files(prefix)
    files = {
        f"{stem}.md": "\n\n".join(markdown) + "\n",
        f"{stem}.tex": "\n".join(content for content in paper.values() if isinstance(content, str)),
        f"{stem}.csv": stages_csv(comparison),
        f"{prefix}summary.csv": summary_csv(comparison),
        f"{stem}.json": comparison.model_dump_json(indent=2),
        page: to_html(report),
    }
    write_files(folder, {**paper, **files})
