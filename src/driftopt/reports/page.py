"""The shell of every report: one HTML file that needs nothing else, with its figures inside.

A page's template extends base.html and fills the block `content`. Draw within `drawing()`, and pass
the Matplotlib figures to the template, where `{{ figure | picture("what it shows") }}` embeds one.
"""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from driftopt import __version__
from driftopt.core.files import PathLike, replacing
from driftopt.reports.tables import one_line

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
_STYLE: Any = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "text.usetex": False,
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
# Chinese, Japanese and Korean fonts of Windows, macOS and Linux.
_WIDE = (
    *("Microsoft YaHei", "SimHei", "Yu Gothic", "Malgun Gothic", "Arial Unicode MS", "Heiti TC"),
    *("WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Droid Sans Fallback", "Noto Sans SC"),
    *("Noto Sans CJK SC", "Noto Sans CJK JP"),
)
_NO_FONT = (
    "Some letters appear as boxes in the figures: no font has them. Install one, such as Noto Sans "
    "CJK, and delete Matplotlib's font cache; or name one as font.family in matplotlibrc."
)


@contextmanager
def drawing() -> Iterator[None]:
    """The reports' style, without changing the user's own. Make figures with `Figure(...)`."""
    with matplotlib.rc_context(_STYLE | {"font.family": _fonts()}):
        with warnings.catch_warnings(record=True) as caught:
            yield
        for text, kind in {(str(each.message), each.category) for each in caught}:
            warnings.warn(_NO_FONT if text.startswith("Glyph ") else text, kind, stacklevel=1)


def _fonts() -> list[str]:
    """The user's own, then those installed for the letters that these lack."""
    installed = {font.name for font in fontManager.ttflist}
    wanted = [*matplotlib.rcParams["font.family"], *(each for each in _WIDE if each in installed)]
    return list(dict.fromkeys(wanted))


def plain_ticks(axis: Any) -> None:
    """Label a logarithmic axis in plain numbers: its own labels are formulas, which we keep off."""
    low, high = sorted(axis.get_view_interval())
    if high < 100 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 4 * low else MaxNLocator(5))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def shortened(name: object, most: int = 36) -> str:
    """A label on one line. The middle goes, since long names often differ only at an end."""
    text = " ".join(one_line(str(name)).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def figure_bytes(figure: Figure, kind: str = "png") -> bytes:
    """The figure as a file of that kind: "png", "svg" or "pdf"."""
    buffer = io.BytesIO()
    # Saving would give a figure that has no layout engine the style's.
    with drawing(), matplotlib.rc_context({"figure.constrained_layout.use": False}):
        figure.savefig(buffer, format=kind, dpi=150)
    return buffer.getvalue()


def picture(figure: Figure, description: str) -> Markup:
    source, width = data_url(figure_bytes(figure), "image/png"), round(96 * figure.get_figwidth())
    return Markup('<img src="{}" width="{}" alt="{}">').format(source, width, description)


def number(value: float | None, digits: int = 4) -> str:
    """A value for a table: significant digits, whole thousands, or a dash."""
    if value is None or value != value:
        return "–"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.{digits}g}"


def render(template: str, **values: Any) -> str:
    """Fill a template of templates/. All text is escaped. base.html wants a `title`."""
    return _templates().get_template(template).render(version=__version__, **values)


def write_page(path: PathLike, template: str, **values: Any) -> None:
    text = render(template, **values)
    with replacing(path) as file:
        file.write(text.encode())


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("driftopt.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(picture=picture, number=number)
    return templates
