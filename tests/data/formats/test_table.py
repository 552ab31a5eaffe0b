import openpyxl
import pytest

from tests.data.formats.files import boxes, errors, picture, put
from vqla_data import build_dataset, limits
from vqla_data.formats.table_numbers import Numbers
from vqla_data.source import BadRecord

HEAD = "image,question,answer,x1,y1,x2,y2\n"
ASK = "Where is hook located?"


@pytest.fixture
def src(tmp_path, workspace):
    picture(tmp_path / "source/v1/frame_000421.png")
    return tmp_path / "source"


def first_pair(src):
    pair = next(build_dataset("table", src).pairs())
    return pair.key, pair.type, pair.answer, pair.box


EXPECTED = ("v1", 421), "location", "left-top", (10.5, 20, 50, 60)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD},,,px,px,px,px\nframe_421,{ASK},left-top,10.5,20,50,60\nTotal,,,10.5,20,50,60",
        f"{HEAD}v1/frame_000421.png,{ASK},left-top,10.5,20,50,60",
        f"\ufeffMy labels, 2024;;\r\n\r\nIMAGE;Question;Answer;X1 (px);Y1;X2;Y2\r\n;;;;;;\r\nframe_421;{ASK};Left Top;10,5;20;50;60\r\n",  # noqa: E501
        f"Video\tFrame no.\tQuestion\tAnswer\tx\ty\tw\th\nv1\t421\t{ASK}\tupper left\t10.5\t20\t39.5\t40\n",
        f'file , question , answer , box\nC:\\me\\v1\\frame_000421.png , "{ASK}" , left-top , "[10.5, 20, 50, 60]"\n',
    ],
)
def test_tables_as_people_type_them(src, text):
    put(src / "qa.csv", text)
    assert first_pair(src) == EXPECTED


def test_workbooks_and_their_limit(src, monkeypatch):
    book = openpyxl.Workbook()
    for row in (["Title"], [], HEAD.strip().split(","), ["frame_421.png", ASK, "left-top", 10.5, 20, "50", 60]):
        book.active.append(row)
    book.save(src / "qa.xlsx")
    put(src / "~$qa.xlsx", "lock")
    assert first_pair(src) == EXPECTED
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    assert errors("table", src)[0].code == "file-too-large"


def test_a_column_may_hold_a_tag_of_the_vocabulary(src, tmp_path):
    put(src / "a.csv", "image,label,x1,y1,x2,y2,Bleeding Grade,smoke\nv1/frame_000421.png,hook,1,2,30,40,None,n/a\n")
    names = put(tmp_path / "names.toml", '[tags]\nbleeding_grade = ["none", "mild"]\nsmoke = []\n')
    dataset = build_dataset("table", src, vocabulary=names, questions=["all"])
    assert [(pair.question, pair.answer) for pair in dataset.pairs() if not pair.box] == [
        ("How many tools are visible?", "1"),
        ("What is the bleeding grade?", "none"),
    ]


def test_a_row_an_object(src):
    put(src / "a.csv", "filename,width,height,class,xmin,ymin,xmax,ymax\nv2_frame3.png,300,200,hook,1,2,30,40")
    assert boxes(build_dataset("table", src)) == {("v2", 3): [("hook", 1, 2, 30, 40)]}


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("frame_421,Is it left, or right?,left,1,2,30,40", "more cells"),
        ('frame_421,"Is it left?,yes,1,2,30,40\nframe_421,Why?,so,1,2,30,40', "quotation mark"),
        ("frame_421,Why?,so,1,2,30", "y2 is missing"),
        ('frame_421,Why?,so,1,2,"1,030",40', "or 1030"),
        ("frame_421,Why?,so,.1,.2,.3,.4", "pixels"),
        (",Why?,so,1,2,30,40", "names no image"),
        (f"frame_421,{ASK},left-tpo,1,2,30,40", "left-top"),
    ],
)
def test_doubtful_rows_are_errors_with_their_line(src, row, words):
    put(src / "qa.csv", HEAD + row)
    (finding,) = errors("table", src)
    assert (finding.line, words in finding.message) == (2, True)


@pytest.mark.parametrize("header", ["image,question,answer,x1,y1,x2", "image,question,answer,region", "a,b,c"])
def test_a_header_that_is_not_understood(src, header):
    put(src / "qa.csv", f"{header}\nframe_421,Why?,so")
    assert errors("table", src)[0].code == "table-header"


@pytest.mark.parametrize(
    ("text", "elsewhere", "value"),
    [
        ("1,250", "2.5", 1250),
        ("1,250", "2,5", 1.25),
        ("1.250", "1.000,25", 1250),
        ("123,456", "7", 123.456),
        ("1,000.25", "7", 1000.25),
        ("1\u00a0000,25", "7", 1000.25),
    ],
)
def test_thousands_are_told_from_fractions(text, elsewhere, value):
    assert Numbers([text, elsewhere], point_is_usual=False).real(text, "x1") == value


def test_a_frame_number_is_never_guessed():
    assert Numbers(["2.5"], True).whole("12,000", "the frame") == 12_000
    with pytest.raises(BadRecord, match="about 12, or 12000"):
        Numbers(["2"], True).whole("12.000", "the frame")
