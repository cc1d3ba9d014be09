"""The README's chart: mongod's time over mongoemu's, a bar a row, on a logarithmic axis."""

from html import escape
from math import log2

_WIDTH, _ROW, _TOP = 760, 19, 58
_EVEN, _DOUBLING = 420, 70  # where the ratio 1 lies, and the length of a factor of two


def _x(ratio):
    return round(_EVEN + _DOUBLING * log2(ratio))


def _text(x, y, words, anchor="start", weight="normal"):
    style = f'text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'


def _bar(row, y):
    left, right = sorted((_EVEN, _x(row.ratio)))
    colour = "#2a7f62" if row.ratio >= 1 else "#c2571a"
    return [
        _text(270, y + 11, row.name, "end"),
        f'<rect x="{left}" y="{y}" width="{right - left}" height="{_ROW - 6}" fill="{colour}"/>',
        _text(right + 5, y + 11, f"{row.ratio:.1f}×"),
    ]


def chart(rows):
    height = _TOP + _ROW * len(rows) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(
            12, 22, "mongod's time ÷ mongoemu's (right of 1×, mongoemu is faster)", weight="bold"
        ),
    ]
    for ratio in (0.5, 1, 2, 4, 8, 16):
        x, colour = _x(ratio), "#444" if ratio == 1 else "#ddd"
        parts.append(f'<path d="M{x} {_TOP - 6}V{height - 8}" stroke="{colour}"/>')
        parts.append(_text(x, _TOP - 11, f"{ratio}×", "middle"))
    for place, row in enumerate(rows):
        parts += _bar(row, _TOP + _ROW * place)
    return "\n".join([*parts, "</svg>\n"])
