"""What the words in file and folder names say: a kind of file, a video, a part of one, a copy, a hash or a time."""

import re
from functools import lru_cache

from vqla_data.questions.lexicon import guess_kind
from vqla_data.questions.names import english, fold

SEPARATORS = " \t_.-"
_SEP = r"[\s_.-]"

# Matched against folded names.
KIND_OF_FILE = re.compile(
    r"(?:(?:jpe?g|png|left|right|raw|rgb|obj|yolo|voc|coco|all|instruments?(?=mask)|type|images?|imgs?|frames?"
    r"|pictures?|photos?|screenshots?|labels?|annotations?|masks?|xmls?|txts?|jsons?|data|sets?|subset|split|vqla|vqa"
    r"|classification|groundtruth|default|upload|media|files|export|videos|devkit|train|training|val|valid|validation"
    r"|test|testing|unassigned|batch|part|fold)\d*){1,4}"
)
_KIND_OF_CONTENT = re.compile(
    r"(?:(?:cam|camera|phase|step|class)\d*|key|snap(?:shot)?s?|captures?|vlcsnap|orig(?:inals?)?|cropped|resized"
    r"|processed|extracted|sampled|outputs?|inputs?|recordings|clips|datasets?|positives?|negatives?|images?|frames?"
    r"|labels?|preparation|calottriangledissection|clipping(?:and)?cutting|cleaning(?:and)?coagulation"
    r"|gallbladder(?:dissection|packaging|retraction)){1,3}"
)

_PERSON = "case|patient|pat|subject|op|operation|surgery|procedure"
_RECORDING = rf"video|vid|sequence|seq|instrument{_SEP}?dataset"
_NUMBER = rf"{_SEP}?(?!(?:19|20)\d\d{_SEP}\d)\d+(?!\d)"  # in `case_2023_01`, the year is not the number
NUMBERED_PERSON = re.compile(rf"(?<![a-z])(?:{_PERSON}){_NUMBER}", re.IGNORECASE)
NUMBERED_VIDEO = re.compile(
    rf"(?<![a-z])(?:{_PERSON}|{_RECORDING}){_NUMBER}|^v\d+(?={_SEP}\d)|^v\d\d+(?![\da-z])", re.IGNORECASE
)
VIDEO_WORD = re.compile(r"(?:video|vid|seq|case|patient|surgery|procedure)[\s_-]?\w", re.IGNORECASE)
VIDEO_FILE = re.compile(r"(?<=.)[_.](?:mp4|avi|mov|mkv|webm|mpe?g|m4v|wmv|mts)$", re.IGNORECASE)

_PART = rf"(?:part|pt|seg|segment|chunk|clip|scene|shot|take)(?:{_SEP}?\d+(?:{_SEP}\d+)?|{_SEP}[a-z])"
PART = re.compile(rf"{_PART}|\d{{3,}}(?:-|_to_)\d{{3,}}", re.IGNORECASE)
PART_ENDING = re.compile(
    rf"(?:{_SEP}+|(?<=\d))(?:{_PART}|(?:file|cam|camera){_SEP}?\d+|left|right|edit(?:ed)?|cut|trim(?:med)?)$|\s*\(\d+\)$",
    re.IGNORECASE,
)

_COPY = (
    rf"(?:aug(?:mented|mentation)?|copy|(?:[hv]|horizontal{_SEP}?|vertical{_SEP}?)?flip(?:ped)?"
    rf"(?:{_SEP}?(?:horizontal|vertical|lr|ud|[hvxy]))?|mirror(?:ed)?)(?:{_SEP}?\d\d?)?"
    rf"|rot(?:ated?|ation)?(?:{_SEP}?-?\d{{1,3}})?"
)
_EFFECT = rf"(?:blur(?:red)?|bright(?:ness)?|dark|nois[ey]|contrast|gamma|jitter|zoom|shift)(?:{_SEP}?\d\d?)?"
COPY_WORD = re.compile(rf"(?<![a-z])(?:{_COPY})(?![a-z\d])", re.IGNORECASE)
COPY_START = re.compile(rf"^(?:copy of |(?:{_COPY}){_SEP}+)(?=[a-z])", re.IGNORECASE)
COPY_ENDING = re.compile(rf"(?:{_SEP}{{1,3}}(?:{_COPY}|{_EFFECT})){{1,4}}$", re.IGNORECASE)
ROBOFLOW_ENDING = re.compile(r"(?:_(?:jpe?g|png|bmp|webp|tiff?))?\.rf\.\w+$", re.IGNORECASE)
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(?:-|__)(?=.)(?![0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-)")  # Label Studio's

HASH = re.compile(
    r"(?<![^\s_.-])(?=[0-9a-f]{6})(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?![a-f]?\d+(?![^\s_.-]))[0-9a-f]{8,}|(?=(?:[a-f]*\d+[a-f]){2}|[a-f]+\d+[a-f])[0-9a-f]{6,7})(?![^\s_.-])",
    re.IGNORECASE,
)
# 12-30-45, 00h12m30s, 5m07s or 12.48s, with any milliseconds.
CLOCK = re.compile(
    r"(?<![a-su-z\d])(?:(?:\d\d?[-_.:h]\d\d[-_.:m]\d\d|\d+m\d\d?)(?:[-_.,s]\d{1,3})?|\d+\.\d{1,3})s?$", re.IGNORECASE
)
COMPACT_CLOCK = re.compile(r"\d{8}[-_T]?\d{6}$")
DATE = re.compile(r"(?:19|20)\d\d([-_.]?)\d\d\1\d\d.*")


@lru_cache(maxsize=4096)
def names_no_video(name: str) -> bool:
    """Whether a folder or a name's prefix says what its files are or show, and not which video they are from."""
    key = fold(COPY_WORD.sub("", name))
    if not key.strip(".") or KIND_OF_FILE.fullmatch(key) or _KIND_OF_CONTENT.fullmatch(key):
        return True
    return key.isalpha() and not VIDEO_WORD.match(name) and guess_kind(english(name)) == "tool"
