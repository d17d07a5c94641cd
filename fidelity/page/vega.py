"""A chart as a Vega-Lite specification. Labels go in as data, never into an expression."""

import copy
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from sayso.core.seeds import derive_seed
from sayso.core.text import printable
from sayso.fidelity.charts import Chart, Mark
from sayso.fidelity.report import count_text, interval_text, value_text

Spec = dict[str, Any]

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#BBBBBB", "#CC79A7", "#56B4E9", "#000000")
"""Okabe and Ito's, with a grey."""
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down")
_LEGEND_CHARACTERS = 110
_MOST_BANDS = 2
"""More cannot be told apart, and are drawn as bars."""
_INK, _GUIDE = "#1f2328", "#57606a"
_CONFIG = {
    "font": "Helvetica, Arial, 'Liberation Sans', sans-serif",
    "view": {"stroke": None},
    "axis": {
        **{"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal"},
        **{"gridColor": "#e8eaed", "domainColor": _GUIDE, "tickColor": _GUIDE, "labelLimit": 0},
    },
    "legend": {"orient": "top", "title": None, "labelFontSize": 12, "labelLimit": 0},
    "header": {"labelFontSize": 12, "labelFontWeight": "bold", "title": None, "labelLimit": 420},
    "facet": {"spacing": 18},
}


def spec_of(chart: Chart, link: Callable[[Mark], str | None] = lambda mark: None) -> Spec:
    """`link` gives the place in the page that a click on a mark leads to."""
    rows = [
        {**row, "link": link(mark)} for mark, row in zip(chart.marks, _rows(chart), strict=True)
    ]
    return {
        "description": f"{chart.title}. {chart.caption}",
        "data": {"values": rows},
        "background": "white",
        "padding": 10,
        "config": _CONFIG,
        **_KINDS[chart.kind](chart),
    }


def _rows(chart: Chart) -> Iterator[Spec]:
    stacked: Counter[tuple[str, str]] = Counter()
    panels: dict[str, int] = {}
    shifts = _shifts(chart) if chart.kind == "curves" else {}
    for place, mark in enumerate(chart.marks):
        names = {key: printable(getattr(mark, key)) for key in ("series", "panel", "row", "column")}
        row: Spec = {**names, "place": place, "x": mark.x, "y": mark.y, "flagged": mark.flagged}
        row["part"] = panels.setdefault(mark.panel, len(panels))
        if chart.kind == "curves":  # a panel's title has a panel's width
            row["panel"] = textwrap.fill(names["panel"], 36, break_on_hyphens=False)
            row["shifted"] = (mark.x or 0) + shifts[names["series"]]
        if metric := mark.metric:
            start = stacked[mark.panel, mark.row]
            stacked[mark.panel, mark.row] += metric.value or 0  # type: ignore[assignment]
            row |= {"value": metric.value, "low": metric.low, "high": metric.high}
            row |= {"start": start, "end": stacked[mark.panel, mark.row], "n": f"n={metric.n}"}
            row |= {"count": count_text(metric), "figure": value_text(metric)}
            row["n_alone"] = row["n"] if metric.low is None else ""
            about = f"{row['figure']} {interval_text(metric)}, {row['count']}"
        else:
            about = str(mark.step)
            row["jitter"] = derive_seed(str(mark.step)) % 1000 / 1000
        yield {**row, "tip": ", ".join(filter(None, [*names.values(), about]))}


def _shifts(chart: Chart) -> dict[str, float]:
    """How far to move each series of a curve, so that their intervals stand side by side."""
    series = list(_colours(chart))
    places = [mark.x for mark in chart.marks if mark.x is not None] or [0]
    gap = (max(places) - min(places)) / 70 if len(series) > _MOST_BANDS else 0
    return {name: gap * (place - (len(series) - 1) / 2) for place, name in enumerate(series)}


def _estimates(chart: Chart) -> Spec:
    differences = any(mark.metric and mark.metric.unit == "difference" for mark in chart.marks)
    x = _share("value", chart.x, _extent(chart) if differences else (0, 1))
    placed = {"y": _rows_axis(), "yOffset": _order(chart)}
    layers = [
        *_guides(chart),
        _layer("rule", {**placed, "x": {**x, "field": "low"}, "x2": {"field": "high"}}, chart),
        _points_layer(chart, {**placed, "x": x}, size=60),
        _text({**placed, "x": {"value": "width"}}, "count", align="left", dx=8, color=_GUIDE),
    ]
    step = 10 + 15 * len(_order(chart)["scale"]["domain"])
    columns = min(chart.columns, len({mark.panel for mark in chart.marks}))
    return _row_panels(chart, layers, 420 if columns == 1 else 190, step, columns)


def _extent(chart: Chart) -> tuple[float, float]:
    """One scale for all the panels, which holds zero and every interval."""
    measured = (mark.metric for mark in chart.marks if mark.metric)
    ends = [end for each in measured for end in (each.low, each.value, each.high) if end]
    return min([-0.01, *ends]), max([0.01, *ends])


def _shares(chart: Chart) -> Spec:
    y, x = _rows_axis(), _share("start", chart.x)
    dark = {"field": "series", "oneOf": [s for s, c in _colours(chart).items() if c == PALETTE[0]]}
    inside = {
        "y": y,
        "x": {**x, "field": "middle"},
        "color": {"condition": {"test": dark, "value": "white"}, "value": "black"},
    }
    bars = _layer("bar", {"y": y, "x": x, "x2": {"field": "end"}}, chart, stroke="white")
    wide = [
        {"filter": "datum.value >= 0.1"},
        {"calculate": "(datum.start + datum.end) / 2", "as": "middle"},
    ]
    first = [{"filter": "datum.start == 0 && datum.value > 0"}]
    layers = [
        bars,
        {**_text(inside, "figure"), "transform": wide},
        {
            **_text({"y": y, "x": {"value": "width"}}, "n", align="left", dx=8, color=_GUIDE),
            "transform": first,
        },
    ]
    return _row_panels(chart, layers, 420, 26, columns=1)


def _curves(chart: Chart) -> Spec:
    places = sorted({mark.x for mark in chart.marks if mark.x is not None})
    ticks = {"values": places} if len(places) <= 8 else {"tickCount": 6}
    whole = all(float(place).is_integer() for place in places) and len(places) > 1
    x = _number("shifted", chart.x, grid=False, format="d" if whole else ".3~f", **ticks)
    x["scale"] |= {"nice": False, "padding": 8}
    y = _share("value", chart.y)
    y["axis"]["format"] = chart.y_format
    kind, opacity = ("area", 0.13) if len(_colours(chart)) <= _MOST_BANDS else ("rule", 0.5)
    band = {"x": x, "y": {**y, "field": "low"}, "y2": {"field": "high"}}
    layers = [
        _layer(kind, band, chart, opacity=opacity, aria=False, tooltip=None),
        *_guides(chart),
        _layer("line", {"x": x, "y": y}, chart, strokeWidth=1.6, aria=False, tooltip=None),
        _points_layer(chart, {"x": x, "y": y}, size=36),
        # With no interval, only its n says how little a point rests on.
        _text({"x": x, "y": y}, "n_alone", dy=-9, fontSize=9, color=_GUIDE),
    ]
    panels = len({mark.panel for mark in chart.marks})
    size = (250, 160) if panels > 2 else (380, 220)
    return _panels(chart, layers, *size, columns=2 if panels == 4 else 3)


def _matrix(chart: Chart) -> Spec:
    def side(field: str, title: str, **axis: Any) -> Spec:
        axis |= {"title": title, "ticks": False, "domain": False, "labelAngle": 0}
        return {"field": field, "type": "nominal", "sort": None, "axis": axis}

    cell = {"x": side("column", chart.x), "y": side("series", chart.y)}
    shade = {"field": "value", "type": "quantitative", "legend": None}
    shade_scale = {"domain": [0, 1], "range": ["#f4f8fb", "#00507d"]}
    ink = {"condition": {"test": "datum.value > 0.5", "value": "white"}, "value": "black"}
    layers = [
        _layer("rect", {**cell, "fill": {**shade, "scale": shade_scale}}, None, stroke="white"),
        _text({**cell, "color": ink}, "figure", dy=-6, fontSize=13, fontWeight="bold"),
        _text({**cell, "color": ink}, "count", dy=9),
    ]
    return {
        "facet": {"row": _facet("row"), "column": _facet("panel")},
        "spec": {"layer": layers, "width": 132, "height": 104},
    }


def _points(chart: Chart) -> Spec:
    x = _number("x", chart.x)
    layers = _guides(chart)
    if chart.rows:
        y = {**_rows_axis(), "scale": {"domain": list(chart.rows), "paddingInner": 0.3}}
        y["axis"]["title"] = chart.y
        placed = {"y": y, "yOffset": {"field": "jitter", "type": "quantitative"}}
        layers.append(_points_layer(chart, {"x": x, **placed}, size=28, opacity=0.7))
        return _panels(chart, layers, 390, 50 * len(chart.rows), columns=2)
    ends = [end for mark in chart.marks for end in (mark.x, mark.y) if end is not None]
    low, high = (0, 1) if min(ends) >= 0 and max(ends) <= 1 else (min(ends), max(ends))
    both = {"x": x, "y": _number("y", chart.y)}
    for axis in both.values():
        axis["scale"] = {"domain": [low, high], "nice": False}
    for shift in (0, chart.diagonal, -chart.diagonal) if chart.diagonal is not None else ():
        line = {"x": low, "y": low + shift, "x2": high, "y2": high + shift}
        layers.append(_guide(line, strokeDash=[4, 3] if shift else [], clip=True))
    layers.append(_points_layer(chart, both, size=28, opacity=0.7))
    return _panels(chart, layers, 240, 240, columns=3)


def _strips(chart: Chart) -> Spec:
    rows = max(Counter(p for p, _ in {(m.panel, m.row) for m in chart.marks}).values())
    turns = len({mark.x for mark in chart.marks})
    y = {**_rows_axis(), **({} if rows <= 12 else {"axis": None})}
    axis = {"title": chart.x, "labelAngle": 0, "labelOverlap": True, "domain": False}
    cell = {"x": {"field": "x", "type": "ordinal", "axis": axis}, "y": y}
    dot = {"type": "circle", "color": "black", "opacity": 1, "size": 16, "stroke": "white"}
    layers = [
        _layer("rect", cell, chart, stroke="white", strokeWidth=0.6),
        {
            "mark": {**dot, "strokeWidth": 0.5, "aria": False},
            "encoding": cell,
            "transform": [{"filter": "datum.flagged"}],
        },
    ]
    width, step, columns = (min(18 * turns, 300), 15, 2) if rows <= 12 else (165, 7, 5)
    return _row_panels(chart, layers, width, step, columns)


def _grid(chart: Chart) -> Spec:
    """A cell for each step, with its `column` written in it."""
    axis = {"title": chart.x, "labelAngle": 0, "domain": False, "ticks": False}
    cell = {"x": {"field": "x", "type": "ordinal", "axis": axis}, "y": _rows_axis()}
    layers = [
        _layer("rect", cell, chart, stroke="white", strokeWidth=2, fillOpacity=0.45),
        _text(copy.deepcopy(cell), "column", fontSize=11, color=_INK),
    ]
    cell_width = 16 + 7 * max(len(mark.column) for mark in chart.marks)
    width = cell_width * len({mark.x for mark in chart.marks})
    return _row_panels(chart, layers, width, 22, columns=2 if width <= 320 else 1)


_KINDS: dict[str, Callable[[Chart], Spec]] = {
    "estimates": _estimates,
    "shares": _shares,
    "curves": _curves,
    "matrix": _matrix,
    "points": _points,
    "strips": _strips,
    "grid": _grid,
}


def _panels(chart: Chart, layers: list[Spec], width: int, height: int, columns: int) -> Spec:
    """Panels that share both axes."""
    inner = {"layer": layers, "width": width, "height": height, "view": {"stroke": "#d8dee4"}}
    if not any(mark.panel for mark in chart.marks):
        return inner
    header = {"labelExpr": r"split(datum.label, '\n')", "labelPadding": 6}
    return {"facet": {**_facet("panel"), "header": header}, "columns": columns, "spec": inner}


def _row_panels(chart: Chart, layers: list[Spec], width: int, step: int, columns: int) -> Spec:
    """Panels that each have rows of their own. Only the last one's x axis has a title."""
    rows: dict[str, dict[str, None]] = {}
    for mark in chart.marks:
        rows.setdefault(mark.panel, {})[printable(mark.row)] = None
    panels = []
    has_one_set_of_rows = len({tuple(names) for names in rows.values()}) == 1
    gap = {"estimates": 0.3, "shares": 0.12}.get(chart.kind, 0)
    for number, (title, names) in enumerate(rows.items()):
        own = copy.deepcopy(layers)
        for encoding in (layer["encoding"] for layer in own):
            if "y" in encoding:
                encoding["y"]["scale"] = {"domain": list(names), "paddingInner": gap}
                if chart.kind == "estimates" and number % columns and has_one_set_of_rows:
                    encoding["y"]["axis"]["labels"] = False
            if "axis" in encoding["x"] and number < len(rows) - columns:
                encoding["x"]["axis"]["title"] = None
        heading = {"text": printable(title), "fontSize": 12, "frame": "group", "anchor": "start"}
        panel = {"transform": [{"filter": f"datum.part == {number}"}], "layer": own}
        panel |= {"width": width, "height": step * len(names)}  # type: ignore[dict-item]
        panels.append({**panel, "title": heading} if title else panel)
    return {
        "concat": panels,
        "columns": columns,
        "spacing": 16,
        "align": "all" if columns > 1 else "each",
    }


def _facet(field: str) -> Spec:
    return {"field": field, "type": "nominal", "sort": {"field": "place", "op": "min"}}


def _layer(kind: str, encoding: Spec, coloured_by: Chart | None, **style: Any) -> Spec:
    tip = {"field": "tip", "type": "nominal"}
    more = {} if "tooltip" in style else {"tooltip": tip, "description": tip}
    if coloured_by:
        more["color"] = _legend(_colours(coloured_by))
    return {"mark": {"type": kind, "cursor": "pointer", **style}, "encoding": {**encoding, **more}}


def _points_layer(chart: Chart, encoding: Spec, size: int, opacity: float = 1) -> Spec:
    """Shape repeats colour, for print in black and white."""
    shapes = {name: _SHAPES[place % len(_SHAPES)] for name, place in _places(chart).items()}
    shaped = {**encoding, "shape": _legend(shapes)}
    return _layer("point", shaped, chart, filled=True, size=size, opacity=opacity)


def _text(encoding: Spec, field: str, **style: Any) -> Spec:
    mark = {"type": "text", "fontSize": 10, "aria": False, "cursor": "pointer", **style}
    return {"mark": mark, "encoding": {**encoding, "text": {"field": field, "type": "nominal"}}}


def _guides(chart: Chart) -> list[Spec]:
    return [_guide({"x": place}, strokeDash=[4, 3]) for place in chart.guides]


def _guide(ends: dict[str, float], **style: Any) -> Spec:
    return {
        "transform": [{"aggregate": [{"op": "count", "as": "marks"}]}],  # one line, not one a mark
        "mark": {"type": "rule", "color": _GUIDE, "aria": False, **style},
        "encoding": {name: {"datum": place} for name, place in ends.items()},
    }


def _colours(chart: Chart) -> dict[str, str]:
    return {name: PALETTE[place % len(PALETTE)] for name, place in _places(chart).items()}


def _places(chart: Chart) -> dict[str, int]:
    """Each drawn series, with its place among all those that the chart may have."""
    drawn = dict.fromkeys(mark.series for mark in chart.marks)
    return {
        printable(series): place
        for place, series in enumerate(dict.fromkeys([*chart.series, *drawn]))
        if series in drawn
    }


def _legend(looks: dict[str, str]) -> Spec:
    scale = {"domain": list(looks), "range": list(looks.values())}
    fitting = max(_LEGEND_CHARACTERS // (max(map(len, looks), default=0) + 4), 1)
    columns = min(fitting, 3 if len(looks) > 4 else 4)
    legend = {"columns": columns, "symbolOpacity": 1} if any(looks) else None
    return {"field": "series", "type": "nominal", "scale": scale, "legend": legend}


def _order(chart: Chart) -> Spec:
    return {"field": "series", "type": "nominal", "scale": {"domain": list(_colours(chart))}}


def _rows_axis() -> Spec:
    axis = {"title": None, "ticks": False, "domain": False, "labelPadding": 8, "labelColor": _INK}
    return {"field": "row", "type": "nominal", "sort": None, "axis": axis}


def _number(field: str, title: str, **axis: Any) -> Spec:
    axis = {"title": title, "tickCount": 5, **axis}
    return {"field": field, "type": "quantitative", "axis": axis, "scale": {"zero": False}}


def _share(field: str, title: str, within: tuple[float, float] = (0, 1)) -> Spec:
    scale = {"domain": list(within), "nice": True}
    return {**_number(field, title, format=".0%"), "scale": scale, "stack": None}
