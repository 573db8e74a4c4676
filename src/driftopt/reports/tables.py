"""A table of plain text, and its forms for the terminal and Markdown."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rich.cells import cell_len


class Text(NamedTuple):
    text: str
    bold: bool = False
    mark: str = ""


class Bold(NamedTuple):
    """A highlighted value in a spreadsheet."""

    value: float


@dataclass
class Table:
    """The first `labels` columns name the row; the others hold numbers."""

    title: str
    header: list[str]
    labels: int
    body: list[list[Text]] = field(default_factory=list)
    footer: list[list[Text]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def one_line(text: str) -> str:
    """`text` without line breaks or the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def blocks(sizes: Sequence[float], labels: int, width: float) -> list[list[int]]:
    """The columns in groups that fit the width. Each begins with the labels."""
    groups: list[list[int]] = []
    for column in range(labels, len(sizes)):
        if not groups or sum(sizes[i] for i in [*groups[-1], column]) > width:
            groups.append(list(range(labels)))
        groups[-1].append(column)
    return groups


def terminal(table: Table, width: int | None = None, color: bool = False) -> str:
    """Columns beyond `width` continue in a block below. Without `color`, * stands for bold."""

    def shown(cell: Text) -> str:
        star = "*" if cell.bold and not color else ""
        return f"{star}{one_line(cell.text)} {cell.mark or ' '}"

    def styled(text: str, bold: bool) -> str:
        return f"\x1b[1m{text}\x1b[0m" if bold and color else text

    rows = [[Text(name) for name in table.header], *table.body, *table.footer]
    columns = []
    for i, cells in enumerate(zip(*rows, strict=True)):
        texts = [one_line(c.text) if i < table.labels else shown(c) for c in cells]
        size = max(map(cell_len, texts))
        gaps = [" " * (size - cell_len(text)) for text in texts]
        texts = [t + g if i < table.labels else g + t for t, g in zip(texts, gaps, strict=True)]
        columns.append((size + 2, [styled(t, c.bold) for t, c in zip(texts, cells, strict=True)]))
    sizes = [size for size, _ in columns]
    lines = [styled(one_line(table.title), True)]
    for chosen in blocks(sizes, table.labels, width + 2 if width else math.inf):
        block = [columns[i] for i in chosen]
        head, *rest = ("  ".join(row).rstrip() for row in zip(*(c for _, c in block), strict=True))
        rule = "-" * (sum(size for size, _ in block) - 2)
        body, footer = rest[: len(table.body)], rest[len(table.body) :]
        lines += ["", head, rule, *body, *([rule, *footer] if footer else [])]
    return "\n".join([*lines, "", *map(one_line, table.notes)]).rstrip()


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown(table: Table) -> str:
    def line(row: list[Text]) -> str:
        texts = (f"**{markdown_text(c.text)}**" if c.bold else markdown_text(c.text) for c in row)
        cells = (f"{text} {cell.mark}".rstrip() for text, cell in zip(texts, row, strict=True))
        return f"| {' | '.join(cells)} |"

    rule = "|" + "---|" * table.labels + "--:|" * (len(table.header) - table.labels)
    lines = [line([Text(name) for name in table.header]), rule]
    lines += map(line, table.body + table.footer)
    notes = " ".join(map(markdown_text, table.notes))
    return "\n\n".join([f"### {markdown_text(table.title)}", "\n".join(lines), notes]).rstrip()
