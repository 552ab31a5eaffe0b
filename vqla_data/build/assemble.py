"""From scenes to a stored dataset, in two streaming passes: check and summarise, then split, ask and write."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from vqla_data.audit.card import render_card
from vqla_data.build import split, tally
from vqla_data.build.clean import Cleaner
from vqla_data.errors import UsageError, VqlaError
from vqla_data.questions.choice import TypeChoice
from vqla_data.questions.names import Names
from vqla_data.questions.templates import ask, has_pairs
from vqla_data.questions.types import presence
from vqla_data.readers import get_reader
from vqla_data.schema import (
    FORMAT_VERSION,
    UNKNOWN_VIDEO,
    Finding,
    FrameKey,
    Manifest,
    ObjectKind,
    Report,
    Rule,
    Scene,
    SourceFile,
    Split,
)
from vqla_data.source.faults import GUESSED, REPEATED, SIZE_UNKNOWN
from vqla_data.store import dataset as stored
from vqla_data.store.atomic import atomic_folder
from vqla_data.store.records import read_lines, to_line, write_lines
from vqla_data.store.workspace import Workspace

NOTHING = Rule("no-labels", "error", "Check --source and the reader.")
NONE_ON_DISK = Rule("no-frames-on-disk", "error", "Give the folder that holds the frames with --images.")
EDITS_LEFT_OUT = Rule("edit-left-out", "warning", "They apply again in a build that includes their frames.")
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
            message = f"frame {key[1]} of {key[0]}, or its image, is also labelled in {other}"
            report(REPEATED(message, scene.file, key=key))
            continue
        seen[key] = seen[path or key] = scene.file
        yield scene


def _on_disk(scenes: Iterable[Scene], manifest: Manifest, findings: list[Finding]) -> Iterator[Scene]:
    """The scenes that have their image. The others are counted, and their faults no longer matter."""
    left_out: set[tuple[str | None, int | None]] = set()
    for scene in scenes:
        if scene.frame.path:
            yield scene
        else:
            left_out.add(scene.frame.key)
            manifest.videos.setdefault(scene.frame.video, "unassigned")  # --train may still name it
    left_out |= {(finding.video, finding.frame) for finding in findings if finding.code == SIZE_UNKNOWN.code}
    left_out.discard((None, None))
    findings[:] = [f for f in findings if f.code != SIZE_UNKNOWN.code and (f.video, f.frame) not in left_out]
    manifest.frames_left_out += len(left_out)


def _spool(scenes: Iterable[Scene], types: TypeChoice, path: Path) -> dict[str, split.VideoSummary]:
    videos: dict[str, split.VideoSummary] = defaultdict(split.VideoSummary)
    with path.open("wb") as file:
        for scene in scenes:
            video = videos[scene.frame.video]
            types.apply(scene)
            asked = has_pairs(scene) or ("presence" in types and (bool(scene.objects) or scene.is_complete("tool")))
            rank = split.LABELLED if asked else split.UNLABELLED
            video.frames[scene.frame.frame] = rank if scene.source_digest is None else split.EDITED
            video.labelled += asked
            video.note(scene, asked)
            for item in scene.objects:
                video.classes.update(filter(None, (item.name, item.action, item.target)))
            if scene.split != "unassigned":
                video.own_splits.add(scene.split)
            file.write(to_line(scene))
    return dict(videos)


def _presence_questions(scenes: Callable[[], Iterator[Scene]]) -> dict[FrameKey, list[str]]:
    names: dict[str, ObjectKind] = {item.name: item.kind for s in scenes() for item in s.objects if not item.doubt}
    return presence.balance(scenes(), names)


def _write_scenes(
    scenes: Callable[[], Iterator[Scene]], types: TypeChoice, manifest: Manifest, folder: Path
) -> tally.Tally:
    counts, names = tally.Tally(), _presence_questions(scenes) if "presence" in types else {}
    with (folder / stored.SCENES).open("wb") as scene_file, (folder / stored.PAIRS).open("wb") as pair_file:
        for scene in scenes():
            types.apply(scene)
            scene.presence = names.get(scene.frame.key)
            pairs = ask(scene, manifest.vocabulary.questions)
            counts.add(scene, pairs)
            scene_file.write(to_line(scene))
            pair_file.writelines(map(to_line, pairs))
    return counts


def _select(
    manifest: Manifest, videos: dict[str, split.VideoSummary], findings: list[Finding], earlier: dict[str, Split]
) -> Callable[[FrameKey], bool]:
    """Split the videos, and give the test of whether a frame is kept. The faults of the others leave `findings`."""
    options, default_test = manifest.options, get_reader(manifest.reader).test_videos
    # A video may have no frame here: all its records are bad, or an earlier sample took none.
    for name in (*(finding.video for finding in findings), *manifest.videos):
        if name is not None and name != UNKNOWN_VIDEO:
            videos.setdefault(name, split.VideoSummary())
    manifest.own_split = split.own_split(videos)
    guessed = any(finding.code == GUESSED.code for finding in findings)
    chosen = manifest.videos = split.choose_split(videos, manifest, default_test, earlier, findings.append, guessed)
    sample = split.sample_frames(videos, chosen, options.max_frames) if options.max_frames else None

    def kept(key: FrameKey) -> bool:
        return key[0] in chosen and (sample is None or key in sample)

    def matters(finding: Finding) -> bool:
        if finding.video is None or finding.frame is None:
            return True
        if finding.video not in chosen:
            return not (options.train or options.val or options.test)
        # A frame that could not be read had no chance to be sampled.
        unread = finding.frame not in videos[finding.video].frames
        return unread or kept((finding.video, finding.frame))

    findings[:] = filter(matters, findings)
    if lost := sum(not kept(key) for key in _edited(videos)):
        place = f"annotations/{manifest.name}.sqlite"
        findings.append(EDITS_LEFT_OUT(f"{lost:,} annotated frames are not in this build; they stay in {place}"))
    return kept


def _edited(videos: dict[str, split.VideoSummary]) -> list[FrameKey]:
    return [(name, n) for name, video in videos.items() for n, rank in video.frames.items() if rank == split.EDITED]


def _tools(given: list[str], names: Names) -> list[str]:
    """The classes that --tools names. Being named there makes a tool of an object of unknown kind."""
    for tool in given:
        if not (names.find(tool, "tool") or ((own := names.find(tool, "object")) and names.resolve(own, "tool"))):
            raise UsageError(f"--tools names '{tool}', which is no tool here. {names.suggest(tool, 'tool')}")
    return [names.find(tool, "tool") or tool for tool in given]


def _store(manifest: Manifest, findings: list[Finding], files: Iterable[SourceFile], folder: Path) -> None:
    fates: Counter[str | None] = Counter()
    with (folder / stored.FILES).open("wb") as stream:
        for file in files:
            fates[file.skipped] += 1
            stream.write(to_line(file))
    manifest.files_read, manifest.files_skipped = fates[None], {why: count for why, count in fates.items() if why}
    write_lines(folder / stored.FINDINGS, findings)
    manifest.checksums = {file.name: stored.file_sha256(file) for file in sorted(folder.iterdir())}
    (folder / stored.MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    (folder / "README.md").write_text(render_card(manifest, findings), encoding="utf-8")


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
    options, names = manifest.options, Names(manifest.vocabulary)
    clean, reader = Cleaner(names, options.tools, findings.append), get_reader(manifest.reader)
    types = TypeChoice(options.questions, reader.questions, manifest.vocabulary.questions)
    manifest.format_version, manifest.metric = FORMAT_VERSION, reader.metric
    if options.only_on_disk:
        scenes = _on_disk(scenes, manifest, findings)

    def nothing(message: str) -> BuildError:
        if not options.skip_invalid and any(finding.severity == "error" for finding in findings):
            return BuildError(manifest.name, findings)
        expected = f"the {manifest.reader} reader expects {reader.expects}"
        return BuildError(manifest.name, [*findings, NOTHING(f"{message}; {expected}")])

    with atomic_folder(workspace.dataset(manifest.name)) as folder:
        spool = folder / "spool.jsonl"
        videos = _spool(map(clean, _distinct(scenes, findings.append)), types, spool)
        if not videos and manifest.frames_left_out:
            message = f"none of the {manifest.frames_left_out:,} frames has its image under {manifest.image_root}"
            raise BuildError(manifest.name, [NONE_ON_DISK(message)])
        if not videos:
            raise nothing(f"{manifest.source} yields no frames")
        manifest.vocabulary, named_types = names.vocabulary, types.named()
        kept = _select(manifest, videos, findings, earlier)
        findings[:] = {to_line(finding): finding for finding in findings}.values()
        errors = [finding.code for finding in findings if finding.severity == "error"]
        if errors and (not options.skip_invalid or split.TWO_SPLITS.code in errors):
            raise BuildError(manifest.name, findings)
        tools = _tools(options.tools, names)
        manifest.vocabulary.objects = [name for name in names.vocabulary.objects if names.kind_of(name) == "object"]

        def kept_scenes() -> Iterator[Scene]:
            for scene in read_lines(spool, Scene):
                if kept(scene.frame.key):
                    scene.split = manifest.videos[scene.frame.video]
                    clean.settle(scene)
                    yield scene

        counts = _write_scenes(kept_scenes, types, manifest, folder)
        spool.unlink()
        if not (counts.origins or counts.tags or counts.excluded or counts.unlabelled or _edited(videos)):
            raise nothing(f"the label files of {manifest.source} hold no object and no question")

        counts.write_into(manifest)
        manifest.skipped_records = len(errors)
        manifest.labelled = sorted(counts.objects.union(tools))
        findings += counts.findings(manifest, named_types)
        _store(manifest, findings, files(), folder)
