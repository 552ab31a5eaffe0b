"""Tables as text: for a terminal, Markdown and LaTeX. Whatever a name holds, it stays text."""

import re
from itertools import accumulate
from typing import TYPE_CHECKING

from vqla_data.pages.table import Cell, Table

if TYPE_CHECKING:
    from rich.console import Console

TERMINAL_WIDTH, CELL_WIDTH = 100, 64
_GREEK = ("alpha", "beta", "gamma", "lambda", "mu", "tau")
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"±": r"$\pm$", "†": r"$\dagger$", "‡": r"$\ddagger$", "×": r"$\times$", "≥": r"$\geq$"},
    **{letter: f"$\\{name}$" for letter, name in zip("αβγλμτ", _GREEK, strict=True)},
}


def one_line(text: str) -> str:
    """Without line breaks or control characters."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in one_line(text))


def print_table(table: Table, console: "Console") -> None:
    from rich import box
    from rich.table import Table as RichTable
    from rich.text import Text

    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, column in enumerate(table.columns):
        opens_group = column.group and (place == 0 or table.columns[place - 1].group != column.group)
        above = [column.group if opens_group else ""] if table.groups() else []
        heading = Text("\n".join(map(one_line, [*above, column.name])))
        shown.add_column(heading, justify="left" if column.text else "right", overflow="fold", max_width=CELL_WIDTH)
    for row in table.rows:
        shown.add_row(*(Text(one_line(str(cell)), "bold" if cell.rank == "best" else "") for cell in row))
    width = min(console.width, TERMINAL_WIDTH)
    console.print(Text(one_line(table.title), "bold"), width=width)
    console.print(shown)
    if table.note:
        console.print(Text(one_line(table.note), "dim"), width=width)
    console.print()


def to_markdown(table: Table) -> str:
    """The rows alone, without title and note."""

    def show(cell: Cell) -> str:
        form = {"best": "**{}**", "second": "<ins>{}</ins>", "": "{}"}[cell.rank]
        return f"{form.format(markdown_text(cell.text))} {markdown_text(cell.aside)}".strip()

    lines = [
        [markdown_text(f"{column.group} {column.name}".strip()) for column in table.columns],
        ["---" if column.text else "--:" for column in table.columns],
        *([show(cell) for cell in row] for row in table.rows),
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def to_latex(table: Table, label: str) -> str:
    """A table no wider than the page, with its title and note as the caption and `tab:LABEL` to refer to it."""

    def show(cell: Cell) -> str:
        form = {"best": r"\textbf{{{}}}", "second": r"\underline{{{}}}", "": "{}"}[cell.rank]
        aside = rf"\,{{\scriptsize {latex_text(cell.aside)}}}" if cell.aside else ""
        return re.sub(r"(?<![\w.])-(?=\d+\.\d)", "$-$", form.format(latex_text(cell.text)) + aside)

    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    spans = [rf"\multicolumn{{{span}}}{{c}}{{{latex_text(group)}}}" for group, span in table.groups()]
    edges = [0, *accumulate(span for _, span in table.groups())]
    rules = (
        rf"\cmidrule(lr){{{edges[at] + 1}-{edges[at + 1]}}}" for at, (name, _) in enumerate(table.groups()) if name
    )
    lines = [
        "% Needs the packages booktabs and graphicx.",
        r"\begin{table*}",
        rf"\caption{{{latex_text(f'{table.title}. {table.note}'.strip())}}}",
        rf"\label{{tab:{label}}}",
        r"\centering\smallskip",
        r"\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join('l' if column.text else 'r' for column in table.columns)}}}",
        r"\toprule",
        *([line(spans), "".join(rules)] if spans else []),
        line([latex_text(column.name) for column in table.columns]),
        r"\midrule",
        *(line([show(cell) for cell in row]) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
