"""A table with a row a question, or a row an object: CSV or XLSX, as a clinician types it."""

import re
from collections.abc import Iterator

from vqla_data.errors import first_few
from vqla_data.formats import reading
from vqla_data.formats.attributes import to_object
from vqla_data.formats.exported_pairs import restore_pairs
from vqla_data.formats.sheets import Sheet, read_sheets
from vqla_data.formats.table_columns import BAD_HEADER, Columns, is_header
from vqla_data.formats.table_numbers import Numbers
from vqla_data.formats.table_writer import unguarded, write
from vqla_data.formats.target import Writer
from vqla_data.questions.names import fold
from vqla_data.schema import Box, Frame, FrameKey, Question, Rule, Scene, Split
from vqla_data.source import UNREADABLE, BadRecord, Reader, Source
from vqla_data.source.faults import LEAKING, NO_BOX
from vqla_data.source.naming import folder_split, stem
from vqla_data.source.parsing import parse_number
from vqla_data.video import VIDEO_SUFFIXES

UNUSED = Rule("table-part-unused", "warning", "Check that it holds no labels.")
OLD_FORMAT = Rule("table-format", "error", "Save it as XLSX or as CSV UTF-8.")

_NOTHING = ("", "-", "–", "n/a", "na", "none", "null")


def _is_furniture(row: dict[str, str]) -> bool:
    """A row of totals, or of units below the header."""
    cells = [cell.lower().strip("()[]:") for cell in row.values()]
    if cells[0] in ("total", "totals", "sum"):
        return not (row.get("question") or row.get("label"))
    return all(cell in (*_NOTHING, "px", "pixel", "pixels") for cell in cells)


class _Table:
    def __init__(self, source: Source, file: str, sheet: Sheet, names: reading.ImageNames) -> None:
        self.source, self.file, self.names = source, file, names
        self.where = f"sheet '{sheet.title}': " if sheet.title else ""
        self.columns = Columns(sheet.header or [], source.vocabulary.tags)
        rows = ((line, self.columns.of(list(map(unguarded, cells)))) for line, cells in sheet.rows)
        self.rows = [(line, row) for line, row in rows if not _is_furniture(row)]
        coordinates = (row[column] for _, row in self.rows for column in self.columns.box)
        self.numbers = Numbers(coordinates, point_is_usual=sheet.separator in (",", ""))

    def box(self, row: dict[str, str]) -> Box | None:
        names, cells = self.columns.box, [row[column] for column in self.columns.box]
        if all(cell.lower() in _NOTHING for cell in cells):
            return None
        if len(cells) == 1:
            text = cells[0].strip("[]() ")
            names, cells = ("x1", "y1", "x2", "y2"), re.split(r"\s*;\s*" if ";" in text else r"\s*,\s*|\s+", text)
            if len(cells) != 4:
                raise BadRecord(UNREADABLE, f"the box is '{text[:80]}', not the four numbers x1, y1, x2, y2")
        x1, y1, x2, y2 = (self.numbers.real(cell, name) for cell, name in zip(cells, names, strict=True))
        if 0 < max(x1, y1, x2, y2) <= 1:
            raise BadRecord(UNREADABLE, "the box is in shares of the image's size; give it in pixels")
        return reading.box_of(x1, y1, x1 + x2, y1 + y2) if names[2] == "width" else reading.box_of(x1, y1, x2, y2)

    def place(self, row: dict[str, str]) -> tuple[str, str | None, int | None, tuple[int, int] | None]:
        """The image's name, video, frame number and size, as far as the row gives them."""
        image, frame, number = row.get("image", ""), row.get("frame", ""), None
        if re.fullmatch(r"[\d\s.,'-]+", frame):
            number = self.numbers.whole(frame, "the frame")
        elif frame and not image:
            if re.fullmatch(r"[\d:.,]+", frame):
                raise BadRecord(UNREADABLE, f"the frame is the time '{frame}'; give its number or its file")
            image = frame
        if not image and (number is None or row.get("video") == ""):
            raise BadRecord(UNREADABLE, "the row names no image, or no video and frame; fill in every row, unmerged")
        video = row.get("video") or None
        if video and video.lower().endswith(VIDEO_SUFFIXES):
            video = stem(video)
        sides = [row[column] for column in self.columns.size if row[column]]
        size = (
            (self.numbers.whole(sides[0], "the width"), self.numbers.whole(sides[1], "the height"))
            if len(sides) == 2
            else None
        )
        return image or f"frame{number}", video, number, size

    def split(self, row: dict[str, str], frame: Frame) -> Split:
        given = row.get("split", "").lower()
        if given == "unassigned":
            return "unassigned"
        if given and not reading.split_named(given):
            raise BadRecord(UNREADABLE, f"the split is '{given[:80]}', not train, val or test")
        return (
            reading.split_named(given)
            or folder_split(frame.path or "")
            or reading.file_split(self.file)
            or "unassigned"
        )

    def add(self, scene: Scene, row: dict[str, str], line: int) -> None:
        box = self.box(row)
        if row.get("question") or row.get("answer"):
            own = {field: row[field] or None for field in ("id", "type", "subject")} if self.columns.exported else {}
            question = Question(
                question=row.get("question", ""), answer=row.get("answer", ""), box=box, line=line, **own
            )
            scene.questions.append(question)
        elif row.get("label"):
            attributes = [(column, row.get(column)) for column in ("kind", "action", "target", "track")]
            scene.objects.append(to_object(row["label"], box, attributes, line=line))
        elif box:
            raise BadRecord(UNREADABLE, "the row has a box without a question or a label")
        for tag in self.columns.tags:
            value = row.get(tag, "")  # "none" may be a value, as of a tag for bleeding
            if value.lower() not in _NOTHING or fold(value) in map(fold, self.source.vocabulary.tags.get(tag, ())):
                scene.tags[tag] = value
        if re.fullmatch(r"\d[\d.,]*(?:[eE][+-]?\d+)?", row.get("time", "")):  # a time of day is no time in the video
            scene.frame.time = parse_number(row["time"].replace(",", "."), "the time in seconds")

    def scenes(self, frames: reading.Frames) -> Iterator[Scene]:
        scenes: dict[FrameKey, Scene] = {}
        known: dict[object, Frame] = {}
        for line, row in self.rows:
            with self.source.record(self.file, line):
                try:
                    name, video, number, size = place = self.place(row)
                    if place not in known:
                        name = name if video else self.names(name, self.file)
                        known[place] = frames(name, self.file, line, video=video, number=number, size=size)
                    frame, split = known[place], self.split(row, known[place])
                    scene = scenes.get(frame.key) or Scene(frame=frame, split=split, file=self.file)
                    if (scene.frame.path, scene.frame.width, scene.frame.height) != (
                        frame.path,
                        frame.width,
                        frame.height,
                    ):
                        raise BadRecord(UNREADABLE, f"an earlier row gives frame {frame.frame} another image or size")
                    if row.get("split") and scene.split not in (split, "unassigned"):
                        self.source.report(
                            LEAKING(f"frame {frame.frame} of {frame.video} is in two splits", self.file, line)
                        )
                    self.add(scene, row, line)
                    scenes[frame.key] = scene
                except BadRecord as bad:
                    bad.args = (self.where + str(bad),)
                    raise
        boxless = [item.line for scene in scenes.values() for item in scene.questions if not item.box]
        boxless += [item.line for scene in scenes.values() for item in scene.objects if not item.box]
        if boxless:
            self.source.report(NO_BOX(f"{self.where}{len(boxless):,} labels have no box", self.file, boxless[0]))
        for scene in scenes.values():
            scene.templated = bool(scene.objects) or not scene.questions
            if self.columns.exported and not scene.objects:
                restore_pairs(scene, scene.questions, self.source.vocabulary.questions)
            yield scene


def read(source: Source) -> Iterator[Scene]:
    for file in source.files(".xls", ".ods", ".numbers"):
        source.report(OLD_FORMAT("this kind of spreadsheet is not read", file))
    files = source.files(".csv", ".tsv", ".xlsx", ".xlsm", *((".txt",) if source.path.is_file() else ()))
    files = [file for file in files if not file.rpartition("/")[2].startswith("~$")]  # Excel's locks
    names, frames = reading.ImageNames(source, files), reading.Frames(source)
    for file in files:
        with source.record(file):
            sheets = list(read_sheets(source, file, is_header))
            if not any(sheet.header for sheet in sheets):
                raise BadRecord(BAD_HEADER, "no row heads the columns with question and answer, or a label and a box")
            for sheet in sheets:
                if not sheet.header:
                    source.report(UNUSED(f"sheet '{sheet.title}' has no header and was not read", file))
                    continue
                table = _Table(source, file, sheet, names)
                if table.columns.unknown:
                    source.report(
                        UNUSED(f"{table.where}the columns {first_few(table.columns.unknown)} were not read", file)
                    )
                yield from table.scenes(frames)


READER = Reader(read, "a CSV or XLSX table with the columns image, question, answer, x1, y1, x2, y2")
WRITER = Writer(write, "objects, label origins and weighted answers", (".csv", ".xlsx"))
