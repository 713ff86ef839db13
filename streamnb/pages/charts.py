"""Line and bar charts as inline SVG, so that a page can be mailed, printed and read with scripts off."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from markupsafe import Markup

from streamnb.pages.rendering import render

COLOURS = (
    *("#2a6fbb", "#e07b1a", "#2e9163", "#c9414b", "#8562b5", "#8c6247"),
    *("#d66fb0", "#6b7785", "#a3a01f", "#1fa7b8", "#173f6e", "#f0b64d"),
)
_HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 300, 62, 20, 12, 44

Tick = Callable[[float], str]


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float]
    y: Sequence[float]
    guide: bool = False
    """Drawn dashed and grey, to compare the others with."""


def _plain(value: float) -> str:
    return f"{value:,.10g}"


@dataclass(frozen=True)
class _Axis:
    ticks: list[float]
    start: float
    end: float

    @classmethod
    def over(cls, low: float, high: float, start: float, end: float, finest: float = 0) -> _Axis:
        """Round ticks that cover a range."""
        rough = max((high - low) / 5 or 0.2, finest)
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.999)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls([index * step for index in range(first, last + 1)], start, end)

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)

    def labelled(self, tick: Tick) -> list[tuple[float, str]]:
        return [(self.at(value), tick(value)) for value in self.ticks]


def _chart(**parts: object) -> Markup:
    frame = {"height": _HEIGHT, "left": _LEFT, "right": _RIGHT, "bottom": _HEIGHT - _BOTTOM}
    return Markup(render("streamnb.pages", "chart.html", **frame, **parts))


def line_chart(
    title: str,
    series: Sequence[Series],
    *,
    x_title: str = "",
    y_title: str = "",
    x_tick: Tick = _plain,
    y_tick: Tick = _plain,
    y_range: tuple[float, float] | None = None,
    width: int = 480,
) -> Markup:
    xs = [x for one in series for x in one.x] or [0]
    ys = y_range or [y for one in series for y in one.y] or [0]
    across = _Axis.over(min(xs), max(xs), _LEFT, width - _RIGHT)
    up = _Axis.over(min(ys), max(ys), _HEIGHT - _BOTTOM, _TOP)
    colours = cycle(COLOURS)
    lines = [
        {
            "name": one.name,
            "colour": "#9aa3ad" if one.guide else next(colours),
            "guide": one.guide,
            "points": [
                (across.at(x), up.at(y), f"{x_tick(x)}, {y_tick(y)}")
                for x, y in zip(one.x, one.y, strict=True)
            ],
        }
        for one in series
    ]
    return _chart(
        title=title,
        width=width,
        titles=(x_title, y_title),
        x_ticks=across.labelled(x_tick),
        y_ticks=up.labelled(y_tick),
        lines=lines,
        bars=[],
        legend=[(line["name"], line["colour"]) for line in lines],
    )


def bar_chart(
    title: str,
    categories: Sequence[str],
    series: Mapping[str, Sequence[float]],
    *,
    y_title: str = "",
    y_tick: Tick = _plain,
    width: int = 980,
) -> Markup:
    """One bar a category, with the series stacked in it. Colours repeat after twelve series."""
    tallest = max(map(sum, zip(*series.values(), strict=True)), default=0)
    whole = all(value == int(value) for values in series.values() for value in values)
    up = _Axis.over(0, tallest, _HEIGHT - _BOTTOM, _TOP, finest=1 if whole and y_tick is _plain else 0)
    slot = (width - _LEFT - _RIGHT) / max(len(categories), 1)
    middles = [round(_LEFT + slot * (index + 0.5), 1) for index in range(len(categories))]
    legend, floors, bars = list(zip(series, cycle(COLOURS))), [0.0] * len(categories), []
    for name, colour in legend:
        for index, value in enumerate(series[name]):
            low, high = up.at(floors[index]), up.at(floors[index] + value)
            floors[index] += value
            if value:
                note = f"{categories[index]}, {name}: {y_tick(value)}"
                bars.append((middles[index], high, min(slot * 0.75, 80), round(low - high, 1), colour, note))
    every = math.ceil((max(map(len, categories), default=0) * 8 + 12) / slot)
    return _chart(
        title=title,
        width=width,
        titles=("", y_title),
        x_ticks=list(zip(middles, categories, strict=True))[::every],
        y_ticks=up.labelled(y_tick),
        lines=[],
        bars=bars,
        legend=legend,
    )
