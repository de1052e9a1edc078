"""Draws charts as SVG, which the page and the PDF both embed. leather does scales and axes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import leather

from regretlab.report.document import Chart

WIDTH, HEIGHT = 370, 250  # about a phone's width, so that text is never shrunk
MOST_TICKS = 4
MOST_RULES = 12
SOFT, INK, RULE = "#586170", "#1d2430", "#dde1e7"
# Lines differ in their dashes too, so that they need no colour.
STYLES = (
    ("#1f5fa8", "none"),
    ("#0b8a6a", "7 3"),
    ("#8a55b0", "2 2.5"),
    ("#c8551b", "10 3 2 3"),
    ("#a07c00", "14 5"),
    ("#b83280", "4 4"),
    ("#0e7c99", "9 3 2 3 2 3"),
    ("#586170", "1 4"),
)


@dataclass(frozen=True)
class Line:
    """One value for each position of a chart, or None where the line has a gap."""

    style: int
    values: Sequence[float | None]


def line_chart(
    title: str,
    positions: Sequence[str],
    lines: Sequence[Line],
    events: Mapping[int, str] | None = None,
    *,
    shares: bool = False,
) -> Chart:
    """Lines over evenly spaced, named positions. `events` labels some of the positions."""
    places = list(range(len(positions)))
    chart = leather.Chart()
    chart.set_x_scale(_Positions(places))
    most = MOST_TICKS if max(map(len, positions)) < 10 else 2
    chart.add_x_axis(places[:: math.ceil(len(places) / most)], lambda place, *_: positions[place])
    chart.set_y_scale(_from_zero(value for line in lines for value in line.values))
    chart.add_y_axis(tick_formatter=_share_tick if shares else _tick)
    for line in lines:
        if any(value is not None for value in line.values):
            chart.add_series(leather.Series(list(enumerate(line.values))), _Stroke(line))
    overlay = _Overlay(positions, lines, events or {})
    chart.add_series(leather.Series([(0, 0)]), overlay)
    return Chart(title, _as_svg(chart))


def diagonal_chart(title: str, points: Sequence[tuple[float, float, float, str]]) -> Chart:
    """Dots that should lie on the diagonal. Each is x, y, a size up to 1, and its exact values."""
    scale = _from_zero(value for point in points for value in point[:2])
    chart = leather.Chart()
    chart.set_x_scale(scale)
    chart.set_y_scale(scale)
    chart.add_x_axis(scale.ticks()[::2], _tick)
    chart.add_y_axis(tick_formatter=_tick)
    ends = [(end, end) for end in scale.ends]
    chart.add_series(leather.Series(ends), _Diagonal(SOFT, 1))
    chart.add_series(leather.Series(points), _Dots(STYLES[0][0], lambda dot: 2 + 4 * dot.row[2]))
    return Chart(title, _as_svg(chart))


def swatch(style: int) -> str:
    """A short stretch of a line, for a legend."""
    colour, dashes = STYLES[style]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" class="swatch" viewBox="0 0 28 8"'
        f' aria-hidden="true"><path class="s{style}" d="M0 4H28" stroke="{colour}"'
        f' stroke-width="2" stroke-dasharray="{dashes}"/></svg>'
    )


class _Rounded:
    """A tenth of a pixel is enough, where leather would write 28 digits."""

    def project(self, *arguments: object) -> float:
        return round(float(super().project(*arguments)), 1)  # type: ignore[misc]


class _Positions(_Rounded, leather.Ordinal):  # type: ignore[misc]
    pass


class _Scale(_Rounded, leather.Linear):  # type: ignore[misc]
    def __init__(self, low: float, high: float) -> None:
        # As decimals, or 0.1 would lie just above its tick and get another.
        super().__init__(Decimal(f"{low:.6g}"), Decimal(f"{high:.6g}"))
        self.ends = low, high

    def contains(self, value: float) -> bool:
        return True  # it was made to, but for rounding


def _from_zero(values: Iterable[float | None]) -> _Scale:
    known = [0.0, *(value for value in values if value is not None)]
    low, high = min(known), max(known)
    if high - low <= 1e-12:
        return _scale(0.0, 1.0)
    # The search for ticks is slow, so charts of like size share one scale.
    step = 10 ** math.floor(math.log10(high - low)) / 2
    return _scale(math.floor(low / step) * step, math.ceil(high / step) * step)


@lru_cache(maxsize=256)
def _scale(low: float, high: float) -> _Scale:
    return _Scale(low, high)


def _tick(value: Any, *_: int) -> str:
    number = float(value)
    return f"{number:z,.10g}" if number == 0 or 1e-4 <= abs(number) < 1e7 else f"{number:.3g}"


def _share_tick(value: Any, *_: int) -> str:
    return f"{100 * float(value):z.4g}%"


class _Unlisted:
    """Legends are laid out as text beside the charts, where long names can wrap."""

    def legend_to_svg(self, *_: object) -> list[object]:
        return []


class _Diagonal(_Unlisted, leather.Line):  # type: ignore[misc]
    pass


class _Dots(_Unlisted, leather.Dots):  # type: ignore[misc]
    def to_svg(self, width: float, height: float, x: Any, y: Any, series: Any, palette: Any) -> Any:
        group = super().to_svg(width, height, x, y, series, palette)
        for circle, dot in zip(group, series.data(), strict=True):
            circle.set("data-exact", dot.row[3])
        return group


class _Stroke(_Unlisted, leather.Line):  # type: ignore[misc]
    def __init__(self, line: Line) -> None:
        colour, dashes = STYLES[line.style]
        super().__init__(colour, 2, dashes)
        self._style = line.style

    def to_svg(self, *arguments: Any) -> Any:
        group = super().to_svg(*arguments)
        group.attrib = {"data-policies": str(self._style)}
        for path in group:
            path.set("class", f"s{self._style}")
            if "L" not in path.get("d"):  # a lone point would draw nothing
                path.attrib |= {"d": path.get("d") + "h0.1", "stroke-linecap": "round"}
                path.attrib |= {"stroke-width": "6", "stroke-dasharray": "none"}
        return group


class _Overlay(_Unlisted, leather.Shape):  # type: ignore[misc]
    """The events, and over each position an unseen band that holds its exact values."""

    def __init__(
        self, positions: Sequence[str], lines: Sequence[Line], events: Mapping[int, str]
    ) -> None:
        self._positions, self._lines, self._events = positions, lines, events

    def validate_series(self, series: object) -> None:
        pass

    def to_svg(self, width: float, height: float, x: Any, *_: object) -> ElementTree.Element:
        group, band = ElementTree.Element("g"), width / len(self._positions)
        # Many rules would hide the lines, and labels that would collide are left out.
        length, free_from = height if len(self._events) <= MOST_RULES else 6, -1.0
        for place, text in sorted(self._events.items()):
            at = x.project(place, 0, width)
            rule = {"class": "event", "d": f"M{at} 0V{length}", "stroke-dasharray": "2 2"}
            ElementTree.SubElement(group, "path", rule, stroke=INK)
            if at >= free_from:
                label = ElementTree.SubElement(group, "text", x=str(at), y="-4", fill=INK)
                label.set("text-anchor", "end" if at > width - 30 else "middle")
                label.text, free_from = text, at + 14 + 7 * len(text)
        for place, name in enumerate(self._positions):
            values = ((line.style, line.values[place]) for line in self._lines)
            exact = " ".join(f"{style}:{one:.10g}" for style, one in values if one is not None)
            box = {"x": f"{place * band:.1f}", "width": f"{band:.1f}", "height": str(height)}
            ElementTree.SubElement(group, "rect", box | {"data-exact": name, "data-values": exact})
        return group


def _as_svg(chart: Any) -> str:
    """Restyled here, since leather's theme is global and would change other programs' charts."""
    group = chart.to_svg_group(WIDTH, HEIGHT)
    group.remove(group.find("rect"))  # the background
    for line, text in group.iterfind(".//g[@class='tick']"):
        line.set("stroke", RULE)
        text.set("fill", SOFT)
        del text.attrib["font-family"], text.attrib["font-size"]
    frame = {"viewBox": f"12 16 {WIDTH - 12} {HEIGHT - 30}", "font-size": "13", "fill": "none"}
    frame |= {"xmlns": "http://www.w3.org/2000/svg", "font-family": "Libertinus Serif"}
    root = ElementTree.Element("svg", frame)
    root.append(group)
    return ElementTree.tostring(root, encoding="unicode")
