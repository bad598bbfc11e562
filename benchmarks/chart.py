"""The README's chart, as SVG."""

from collections.abc import Mapping

_COLOURS = ["#9aa0a6", "#1a73e8", "#f29900", "#c58af9"]
_LEFT, _WIDTH, _ROW = 215, 420, 19


def bar_chart(title: str, groups: Mapping[str, Mapping[str, float]]) -> str:
    """A bar for the seconds of each tool, in a group for each workload. Each group has its own scale."""
    parts, top = [f'<text x="12" y="22" font-weight="bold">{title}</text>'], 38
    for workload, tools in groups.items():
        parts.append(f'<text x="12" y="{top + 13}" font-weight="bold">{workload}</text>')
        for colour, (tool, seconds) in zip(_COLOURS, tools.items(), strict=False):
            length = _WIDTH * seconds / max(tools.values())
            parts += [
                f'<text x="{_LEFT - 8}" y="{top + 13}" text-anchor="end">{tool}</text>',
                f'<rect x="{_LEFT}" y="{top + 2}" width="{length:.1f}" height="{_ROW - 4}" fill="{colour}"/>',
                f'<text x="{_LEFT + length + 6:.1f}" y="{top + 13}">{seconds:.1f} s</text>',
            ]
            top += _ROW
        top += 12
    size = f'width="{_LEFT + _WIDTH + 65}" height="{top}"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">']
    return "\n".join([*lines, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])
