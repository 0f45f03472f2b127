"""Draws latency and bandwidth against message size, on logarithmic axes."""

import math
from xml.etree import ElementTree

import pygal
from pygal.style import Style

from measure.heats import SIZES
from measure.samples import Samples
from measure.table import size_name

# Sizes, each with its median.
Curve = list[tuple[int, float]]

PANEL_WIDTH, HEIGHT = 470, 390
# Each stack's title, colour and dashes. Roceway comes last, so that no other curve covers it.
STYLES = {
    "udp": ("Bare UDP", "#666666", "4 3"),
    "ucx": ("UCX over TCP", "#009e73", "none"),
    "ob1": ("ob1 over TCP", "#0072b2", "none"),
    "roceway": ("Roceway", "#d55e00", "none"),
}


def points(samples: Samples, stack: str, figure: str) -> Curve:
    medians = ((size, samples.median(stack, f"{figure}-{size}")) for size in SIZES)
    return [(size, median) for size, median in medians if median]


def decades(values: list[float]) -> list[float]:
    """The powers of ten that enclose the values."""
    powers = [math.floor(math.log10(value)) for value in values]
    return [10.0**power for power in range(min(powers), max(powers) + 2)]


def panel(title: str, curves: dict[str, Curve]) -> bytes:
    ticks = decades([median for curve in curves.values() for _, median in curve])
    chart = pygal.XY(
        title=title,
        width=PANEL_WIDTH,
        height=HEIGHT,
        logarithmic=True,
        xrange=(SIZES[0], SIZES[-1]),
        range=(ticks[0], ticks[-1] * 1.01),  # pygal leaves out a tick at the very top.
        x_labels=[{"value": size, "label": size_name(size)} for size in SIZES[2::4]],
        y_labels=[{"value": tick, "label": f"{tick:g}"} for tick in ticks],
        y_labels_major=ticks[:1],
        show_x_guides=True,
        show_dots=False,
        legend_at_bottom=True,
        margin_right=30,
        truncate_label=-1,
        truncate_legend=-1,
        js=[],  # By default the picture would load a script from the web.
        style=Style(
            colors=[STYLES[stack][1] for stack in curves],
            background="white",
            foreground_subtle="#dddddd",
            # pygal 3 takes the colour of the grid and the width of the curves from these two.
            guide_stroke_color="#dddddd",
            stroke_width=2,
            guide_stroke_dasharray="none",
            major_guide_stroke_dasharray="none",
            stroke_opacity="1",
            font_family="sans-serif",
            **{f"{part}_font_size": 12 for part in ("title", "label", "major_label", "legend")},
        ),
    )
    for stack, curve in curves.items():
        name, _, dashes = STYLES[stack]
        chart.add(name, curve, stroke_style={"width": 2, "dasharray": dashes})
    return chart.render()


def draw(samples: Samples) -> bytes:
    """An SVG picture of two panels side by side."""
    ElementTree.register_namespace("", "http://www.w3.org/2000/svg")
    picture = ElementTree.Element("svg", width=str(2 * PANEL_WIDTH), height=str(HEIGHT))
    titles = {"latency": "Latency, µs", "bandwidth": "Bandwidth, MB/s"}
    for column, (figure, title) in enumerate(titles.items()):
        curves = {stack: curve for stack in STYLES if (curve := points(samples, stack, figure))}
        if not curves:
            continue
        element = ElementTree.fromstring(panel(title, curves))
        element.attrib.update(
            x=str(column * PANEL_WIDTH), width=str(PANEL_WIDTH), height=str(HEIGHT)
        )
        picture.append(element)
    return ElementTree.tostring(picture)
