"""The dataset card, in the Hugging Face form. Every build writes it, so nothing heavy is imported.

A card is made to be shared: it holds no path, file name or private video's name.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import get_args

from vqla_data import __version__
from vqla_data.audit.credits import UNKNOWN, credit
from vqla_data.errors import first_few
from vqla_data.pages.table import Column, Table
from vqla_data.pages.text import markdown_text, to_markdown
from vqla_data.schema import Finding, Manifest, Severity
from vqla_data.source.operations import public_operation
from vqla_data.store.dataset import PAIRS

MOST_ROWS = 50
_SIZES = {10**3: "n<1K", 10**4: "1K<n<10K", 10**5: "10K<n<100K", 10**6: "100K<n<1M", 10**7: "1M<n<10M"}
_ORIGINS = {
    "imported": "read from the source, or derived from its labels",
    "manual": "entered in the annotation page",
    "interpolated": "filled in between two labelled frames",
    "model": "model-labelled: proposed by a model, then accepted in the annotation page",
}


def describe(manifest: Manifest) -> str:
    """The dataset in one sentence."""
    pairs = sum(counts.pairs for counts in manifest.splits.values())
    frames = sum(counts.frames for counts in manifest.splits.values())
    origin = credit(manifest).origin
    source = f"a source in the {manifest.reader} format" if origin == UNKNOWN else origin
    return f"{pairs:,} question-answer pairs on {frames:,} frames, built by vqla {__version__} from {source}."


def _front_matter(manifest: Manifest) -> str:
    pairs = sum(counts.pairs for counts in manifest.splits.values())
    fields = {
        "pretty_name": manifest.name,
        "license": UNKNOWN,
        "task_categories": ["visual-question-answering"],
        "tags": ["vqla", "continual-learning", *["medical", "surgery"] * credit(manifest).surgical],
        "size_categories": [next((name for limit, name in _SIZES.items() if pairs < limit), "10M<n<100M")],
        "configs": [{"config_name": "default", "data_files": [{"split": "pairs", "path": PAIRS}]}],
    }
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items())  # JSON is YAML
    return "\n".join(["---", *lines, "---"])


def _table(headings: Sequence[str], rows: Iterable[Sequence[str | int]], empty: str = "None.") -> str:
    listed = list(rows)
    if not listed:
        return empty
    table = Table(
        "", [Column(name, text=isinstance(cell, str)) for name, cell in zip(headings, listed[0], strict=True)]
    )
    for row in listed[:MOST_ROWS]:
        table.add(*(cell if isinstance(cell, str) else f"{cell:,}" for cell in row))
    more = f"\nThe first {MOST_ROWS} of {len(listed):,} are shown." if len(listed) > MOST_ROWS else ""
    return (to_markdown(table) + more).strip()


def _source(manifest: Manifest) -> str:
    known, options = credit(manifest), manifest.options
    facts = [
        ("Source", known.origin),
        ("Home page", known.url or UNKNOWN),
        *(("Credit", citation) for citation in known.citations or [UNKNOWN]),
        ("Licence", f"{UNKNOWN}; the source's own terms apply to its frames and labels"),
        ("Consent and ethics approval", UNKNOWN),
        ("Reader", manifest.reader),
        ("Source files", f"{manifest.files_read:,} read"),
        *(("Skipped files", f"{count:,} ({reason})") for reason, count in manifest.files_skipped.items()),
        ("Labelled organs and tools", first_few(manifest.labelled, MOST_ROWS) or "none"),
    ]
    vocabulary = manifest.vocabulary
    named = {"Actions": vocabulary.actions, "Targets": vocabulary.targets}
    named |= {f"Frame tag {tag}": values for tag, values in vocabulary.tags.items()}
    facts += [(title, first_few(names, MOST_ROWS)) for title, names in named.items() if names]
    if options.questions:
        facts.append(("Question types asked for", ", ".join(options.questions)))
    if options.tools:
        facts.append(("Restricted to the tools", first_few(options.tools, MOST_ROWS)))
    if options.max_frames:
        facts.append(("Sample", f"at most {options.max_frames:,} frames of each split, seeded"))
    return "\n".join(f"- **{markdown_text(name)}:** {markdown_text(value)}" for name, value in facts)


def _splits(manifest: Manifest) -> str:
    videos = defaultdict(list)
    for video, split in manifest.videos.items():
        videos[split].append(video)
    public = credit(manifest).origin != UNKNOWN and all(
        public_operation(manifest.reader, video) for video in manifest.videos
    )
    rows = (
        (split, counts.frames, counts.pairs, len(counts.classes), len(videos[split]))
        + (first_few(videos[split], 20),) * public
        for split, counts in manifest.splits.items()
    )
    return _table(("split", "frames", "pairs", "classes", "videos") + ("which",) * public, rows)


def _counts(manifest: Manifest, field: str, heading: str) -> str:
    by_split = [getattr(counts, field) for counts in manifest.splits.values()]
    totals = sum(map(Counter, by_split), Counter[str]())
    rows = ((name, *(counts.get(name, 0) for counts in by_split)) for name, _ in totals.most_common())
    return _table((heading, *manifest.splits), rows)


def _faults(manifest: Manifest, findings: Iterable[Finding]) -> str:
    """Only codes and counts: the messages name files and videos."""
    counts = Counter((finding.severity, finding.code) for finding in findings)
    rows = ((*kind, counts[kind]) for kind in sorted(counts, key=lambda k: (get_args(Severity).index(k[0]), k[1])))
    counted = {
        "frames have no image": manifest.missing_frames,
        "frames are not labelled yet": manifest.unlabelled_frames,
        "frames were left out because they were not on disk": manifest.frames_left_out,
        "invalid records were left out": manifest.skipped_records,
    }
    table = _table(("severity", "code", "count"), rows, "The build found none.")
    return " ".join(f"{count:,} {what}." for what, count in counted.items() if count) + f"\n\n{table}"


def render_card(manifest: Manifest, findings: Iterable[Finding]) -> str:
    origins = ((origin, count, _ORIGINS.get(origin, UNKNOWN)) for origin, count in manifest.origins.items())
    sections = {
        "Source and credit": _source(manifest),
        "Splits": f"Each video is in one split.\n\n{_splits(manifest)}",
        "Pairs by question type": _counts(manifest, "types", "type"),
        "Pairs by answer": _counts(manifest, "classes", "answer"),
        "Label origins": _table(("origin", "labels", "meaning"), origins),
        "Known faults": _faults(manifest, findings).strip(),
        "Files": (
            "`qa.jsonl` holds one pair a line, each with its `split`; `scenes.jsonl` the frames and their objects; "
            "`findings.jsonl` every fault; `files.jsonl` the SHA-256 of each label file of the source. The frames are "
            "not included. Unlike this card, these files name the videos and files of the source. "
            "A box is `x1, y1, x2, y2` in pixels: 0-based, origin top left, `x2` and `y2` exclusive.\n\n"
            + _table(("file", "SHA-256"), manifest.checksums.items())
        ),
    }
    opening = [_front_matter(manifest), f"# {markdown_text(manifest.name)}", markdown_text(describe(manifest))]
    return "\n\n".join([*opening, *(f"## {heading}\n\n{text}" for heading, text in sections.items())]) + "\n"
