"""From scenes to a stored dataset, in two streaming passes: check and summarise, then split, ask and write."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from vqla_data.audit.card import render_card
from vqla_data.build import split, tally
from vqla_data.build.clean import Cleaner
from vqla_data.build.readers import get_reader
from vqla_data.errors import UsageError, VqlaError
from vqla_data.questions.names import Names
from vqla_data.questions.templates import ask
from vqla_data.schema import Finding, FrameKey, Manifest, Report, Rule, Scene, SourceFile, Split
from vqla_data.store import dataset as stored
from vqla_data.store.atomic import atomic_folder
from vqla_data.store.records import read_lines, to_line, write_lines
from vqla_data.store.workspace import Workspace

REPEATED = Rule("frame-repeated", "error", "Remove one of them; if they are of two videos, give --video-pattern.")
NOTHING = Rule("no-labels", "error", "Check --source and the reader.")
# Findings about the whole dataset, which each assembly works out anew.
RECOMPUTED = {rule.code for rule in (*tally.RULES, split.UNASSIGNED, split.CHOSEN, split.NO_VIDEO)}


class BuildError(VqlaError):
    """The source has errors; `findings` lists them all."""

    def __init__(self, name: str, findings: list[Finding]) -> None:
        errors = [finding for finding in findings if finding.severity == "error"]
        place = f"{errors[0].file}: " if errors[0].file else ""
        count = f"{len(errors):,} errors; the first" if len(errors) > 1 else "an error"
        super().__init__(f"'{name}' was not built, because of {count}: {place}{errors[0].message}")
        self.findings = findings


def _distinct(scenes: Iterable[Scene], report: Report) -> Iterator[Scene]:
    seen: dict[FrameKey | str, str | None] = {}
    for scene in scenes:
        key, path = scene.frame.key, scene.frame.path
        if key in seen or path in seen:
            other = seen[key if key in seen else str(path)]
            report(REPEATED(f"frame {key[1]} of {key[0]}, or its image, is also labelled in {other}", scene.file))
            continue
        seen[key] = seen[path or key] = scene.file
        yield scene


def _spool(scenes: Iterable[Scene], path: Path) -> dict[str, split.VideoSummary]:
    videos: dict[str, split.VideoSummary] = defaultdict(split.VideoSummary)
    with path.open("wb") as file:
        for scene in scenes:
            video = videos[scene.frame.video]
            video.frames.append(scene.frame.frame)
            video.labelled += scene.labelled
            for item in scene.objects:
                video.classes.update(filter(None, (item.name, item.action)))
            if scene.split != "unassigned":
                video.own_splits.add(scene.split)
            file.write(to_line(scene))
    return dict(videos)


def _write_scenes(scenes: Iterable[Scene], manifest: Manifest, folder: Path) -> tally.Tally:
    counts = tally.Tally()
    with (folder / stored.SCENES).open("wb") as scene_file, (folder / stored.PAIRS).open("wb") as pair_file:
        for scene in scenes:
            scene.split = manifest.videos[scene.frame.video]
            pairs = ask(scene, manifest.vocabulary.questions)
            counts.add(scene, pairs)
            scene_file.write(to_line(scene))
            pair_file.writelines(map(to_line, pairs))
    return counts


def assemble(
    manifest: Manifest,
    workspace: Workspace,
    scenes: Iterable[Scene],
    findings: list[Finding],
    files: Callable[[], Iterable[SourceFile]],
    earlier: dict[str, Split],
) -> None:
    """Fill in `manifest` and store the dataset; on errors, raise and leave the stored one as it was.

    `findings` and `files()` are complete once `scenes` is exhausted. The caller holds the dataset's lock.
    """
    options, reader, report = manifest.options, get_reader(manifest.reader), findings.append
    names = Names(manifest.vocabulary)
    clean = Cleaner(names, options.tools, report)
    with atomic_folder(workspace.dataset(manifest.name)) as folder:
        spool = folder / "spool.jsonl"
        videos = _spool(map(clean, _distinct(scenes, report)), spool)
        if not videos:
            report(
                NOTHING(f"{manifest.source} yields no frames; the {manifest.reader} reader expects {reader.expects}")
            )
            raise BuildError(manifest.name, findings)
        for tool in options.tools:
            if not names.find(tool, "tool"):
                raise UsageError(f"--tools names '{tool}', which is no tool here. {names.suggest(tool, 'tool')}")
        manifest.vocabulary = names.vocabulary
        manifest.videos = split.choose_split(videos, reader, options, earlier, report)
        sample = split.sample_frames(videos, manifest.videos, options.max_frames) if options.max_frames else None

        def kept(key: FrameKey) -> bool:
            return key[0] in manifest.videos and (sample is None or key in sample)

        # What is wrong with a frame that is left out is no fault of this dataset.
        findings[:] = [f for f in findings if f.video is None or f.frame is None or kept((f.video, f.frame))]
        errors = [finding.code for finding in findings if finding.severity == "error"]
        if errors and (not options.skip_invalid or split.TWO_SPLITS.code in errors):
            raise BuildError(manifest.name, findings)
        counts = _write_scenes((scene for scene in read_lines(spool, Scene) if kept(scene.frame.key)), manifest, folder)
        spool.unlink()
        if counts.frames.total() and not (counts.origins or counts.unlabelled or options.tools):
            report(NOTHING(f"the label files of {manifest.source} hold no object and no question"))
            raise BuildError(manifest.name, findings)

        counts.write_into(manifest)
        manifest.skipped_records = len(errors)
        manifest.labelled = sorted(counts.objects.union(filter(None, (names.find(t, "tool") for t in options.tools))))
        accounted = list(files())
        manifest.files_skipped = dict(Counter(file.skipped for file in accounted if file.skipped))
        manifest.files_read = len(accounted) - sum(manifest.files_skipped.values())
        findings[:] = {to_line(finding): finding for finding in findings + counts.findings(manifest)}.values()
        write_lines(folder / stored.FINDINGS, findings)
        write_lines(folder / stored.FILES, accounted)
        manifest.checksums = {file.name: stored.file_sha256(file) for file in sorted(folder.iterdir())}
        (folder / stored.MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
        (folder / "README.md").write_text(render_card(manifest, findings), encoding="utf-8")
