"""Tables for LaTeX. They need no package, pdfTeX can set every letter, and they fit the page."""

import re
import unicodedata

from driftopt.reports.tables import Table, Text, blocks, one_line

# In points: a column of a two-column paper, the text of the class `article`, the widest cell.
COLUMN, PAGE, CELL = 240, 345, 110
_GAP = 6  # between columns

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega"
)
_CAPITALS = "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P ? Sigma T Upsilon Phi X Psi Omega"
_SYMBOLS = {
    chr(first + i): f"\\{name}" if len(name) > 1 else rf"\mathrm{{{name}}}"
    for first, names in ((0x3B1, _GREEK), (0x391, _CAPITALS))
    for i, name in enumerate(names.split())
} | {
    "±": r"\pm",
    "×": r"\times",
    "·": r"\cdot",
    "°": r"{}^\circ",
    "−": "-",
    "∞": r"\infty",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "→": r"\rightarrow",
}
_LETTERS = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # these could extend the \\ before
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''"}
    | {character: character for character in "ßæÆœŒøØłŁı§†‡"}
    | {character: f"${formula}$" for character, formula in _SYMBOLS.items()}
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_SCRIPTS = {"<sub>": "textsubscript", "<super>": "textsuperscript"}


def text(plain: str) -> str:
    return "".join(map(_letter, unicodedata.normalize("NFC", one_line(plain))))


def _letter(letter: str) -> str:
    if letter in _LETTERS or letter.isascii():
        return _LETTERS.get(letter, letter)
    parts = unicodedata.normalize("NFKD", letter)
    base, marks = parts[0], parts[1:]
    if script := _SCRIPTS.get(unicodedata.decomposition(letter).partition(" ")[0]):
        return rf"\{script}{{{text(parts)}}}"
    if marks in _ACCENTS and base.isascii():
        return rf"\{_ACCENTS[marks]}{{{_letter(base)}}}"
    if (simpler := unicodedata.normalize("NFKC", letter)) != letter:
        return text(simpler)
    # XeTeX and LuaTeX set it in the document's font. pdfTeX would stop, so it shows the code.
    return rf"\ifdefined\Umathchar {letter}\else(U+{ord(letter):04X})\fi\allowbreak{{}}"


def floats(table: Table) -> str:
    """One float, or as many as its columns need."""
    header = [Text(name) for name in table.header]
    columns = list(zip(header, *table.body, *table.footer, strict=True))
    widths = [max(map(_width, cells)) for cells in columns]
    stacked = sum(widths) + _GAP * len(widths) > PAGE
    if stacked:
        widths = [max(_width(line) for cell in cells for line in _lines(cell)) for cells in columns]
    sizes = [min(width, CELL) + _GAP for width in widths]
    caption, lines = " ".join([f"{table.title}.", *table.notes]), []
    for chosen in blocks(sizes, table.labels, PAGE):
        kind = "table" if sum(sizes[i] for i in chosen) <= COLUMN else "table*"
        alignment = "".join(
            f"p{{{CELL}pt}}" if widths[i] > CELL else "lr"[i >= table.labels] for i in chosen
        )
        lines += [rf"\begin{{{kind}}}", r"\centering\footnotesize", rf"\caption{{{text(caption)}}}"]
        lines.append(rf"\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}")
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\hline"]
        for rows in filter(None, ([header], table.body, table.footer)):
            lines += [" & ".join(_cell(row[i], stacked) for i in chosen) + r" \\" for row in rows]
            lines.append(r"\hline")
        lines += [r"\end{tabular}", rf"\end{{{kind}}}"]
        caption = f"{table.title}, continued."
    return "\n".join(lines)


def _lines(cell: Text) -> list[Text]:
    """A mean above its deviation."""
    if parts := re.fullmatch(r"([-\d][\d.,e+-]*) (\([^ ]*\))", cell.text):
        return [cell._replace(text=parts[1]), cell._replace(text=parts[2], mark="")]
    return [cell]


def _cell(cell: Text, stacked: bool = False) -> str:
    if stacked and len(lines := _lines(cell)) > 1:
        return r"\begin{tabular}[t]{@{}r@{}}" + r"\\".join(map(_cell, lines)) + r"\end{tabular}"
    shown = rf"\textbf{{{text(cell.text)}}}" if cell.bold else text(cell.text)
    return f"{shown} ${cell.mark}$" if cell.mark else shown


def _width(cell: Text) -> float:
    """In points at \\footnotesize, a little more than Computer Modern takes."""
    points = 0.0
    for letter in cell.text:
        if "Umathchar" in _letter(letter):
            points += 42
        else:
            wide = letter.isupper() or letter in "mw+=%&<>@#" or not letter.isascii()
            points += 3 if letter in " .,()-il" else 7 if wide else 4.3
    return points * (1.15 if cell.bold else 1) + 10 * bool(cell.mark)
