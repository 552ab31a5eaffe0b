import io

import numpy as np
from lxml import etree, html
from markdown_it import MarkdownIt
from PIL import ImageColor
from rich.console import Console

from vqla_data.pages.boxes import PREDICTED, Drawn, draw_boxes
from vqla_data.pages.html import Fact, Figure, Findings, Gallery, Page, write_page
from vqla_data.pages.plots import line_chart
from vqla_data.pages.table import Cell, Column, Table, number
from vqla_data.pages.text import latex_text, print_table, to_latex, to_markdown
from vqla_data.schema import Box, Rule

ODD = '<b>"a" | *b* _c_ [red]d[/red] $\\x$ & 50% 钳'


def odd_table():
    return Table(ODD, [Column(ODD, text=True), Column("n", ODD)], [[Cell(ODD), Cell("1", "±2", rank="best")]], ODD)


def test_names_stay_text_in_a_page(tmp_path):
    page = Page(ODD, ODD, [Fact(ODD, ODD, ODD)])
    findings = Findings([Rule("odd", "error", ODD)(ODD, ODD)])
    page.add(ODD, [ODD, odd_table(), Gallery(ODD, [Figure("data:,", ODD, ODD)]), findings])
    page.add("Empty", [None, Gallery("none", []), Table("none", [])])
    write_page(tmp_path / "page.html", page)
    tree = html.parse(tmp_path / "page.html")
    assert not tree.xpath("//b")
    assert tree.xpath("//h2/text()") == tree.xpath("//img/@alt") == tree.xpath("//td[1]/span/text()") == [ODD]


def test_names_stay_text_in_markdown():
    tree = html.fromstring(MarkdownIt().enable("table").render(to_markdown(odd_table())))
    assert [cell.text_content() for cell in tree.xpath("//td")] == [ODD, "1 ±2"]
    assert tree.xpath("//strong/text()") == ["1"]


def test_names_stay_text_in_latex():
    assert latex_text("a_b & 5% \\input{x}") == r"a\_b \& 5\% \textbackslash{}input\{x\}"
    assert r"& \textbf{1}\,{\scriptsize $\pm$2} \\" in to_latex(odd_table(), "odd")


def test_names_stay_text_in_the_terminal():
    table, file = odd_table(), io.StringIO()
    table.add("a\x1b[2Jb", "3")
    print_table(table, Console(file=file, width=200))
    assert ODD in file.getvalue() and "\x1b" not in file.getvalue()


def test_names_stay_text_in_a_chart():
    chart = line_chart({"_$a$ <b> 钳": {0: -3.0, 1: -4.0}}, "x", "y", ["one", "two"])
    texts = set(etree.fromstring(chart["svg"]).itertext())
    assert {"_$a$ <b> 钳", "one", "two", "−4"} <= texts


def test_a_box_is_drawn_where_it_is_on_a_copy():
    pixels = np.full((200, 400, 3), 90, np.uint8)
    image = draw_boxes(pixels, [Drawn(Box(100, 80, 300, 160))], width=200)
    rows, columns = np.nonzero((np.asarray(image) == ImageColor.getrgb(PREDICTED)).all(axis=2))
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (50, 40, 150, 80)
    assert (pixels == 90).all()


def test_boxes_outside_or_inverted_are_passed_over():
    boxes = [Drawn(Box(500, 500, 600, 600), "far"), Drawn(Box(30, 30, 10, 10), "inverted")]
    assert not np.asarray(draw_boxes(np.zeros((50, 50, 3), np.uint8), boxes)).any()


def test_numbers():
    assert [number(None), number(-0.01, signed=True), number(1234.0, 0)] == ["-", "+0.0", "1,234"]
