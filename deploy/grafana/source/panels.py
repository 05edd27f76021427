"""The few kinds of panel that the dashboards are made of, on Grafana's Foundation SDK."""

from collections.abc import Mapping

from grafana_foundation_sdk.builders import (
    common,
    dashboard,
    heatmap,
    prometheus,
    stat,
    table,
    timeseries,
)
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.heatmap import HeatmapColorMode
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = model.DataSourceRef("prometheus", "${datasource}")
PATTERN_PAGE = "/d/shapegate-pattern?${__url_time_range}&${datasource:queryparam}&var-pattern="


def board(name: str, title: str, about: str) -> dashboard.Dashboard:
    siblings = dashboard.DashboardLink("shapegate").type(model.DashboardLinkType.DASHBOARDS)
    engines = choice("engine", "label_values(shapegate_mode, engine)")
    return (
        dashboard.Dashboard(f"shapegate: {title}")
        .uid(f"shapegate-{name}")
        .description(about)
        .tags(["shapegate"])
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(siblings.tags(["shapegate"]).include_vars(True).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
        .with_variable(engines.multi(True).include_all(True).all_value(".+"))
    )


def choice(name: str, query: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .id(name)
        .datasource(SOURCE)
        .query(query)
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def number(title: str, unit: str, query: str, *, bad_above: float | None = None) -> stat.Panel:
    """One figure, a quarter of a row wide."""
    steps = [model.Threshold(None, "text" if bad_above is None else "green")]
    if bad_above is not None:
        steps.append(model.Threshold(bad_above + 1e-9, "red"))
    return (
        stat.Panel()
        .title(title)
        .datasource(SOURCE)
        .span(6)
        .height(4)
        .unit(unit)
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .with_target(_query(query).instant())
    )


def graph(title: str, unit: str, lines: Mapping[str, str], about: str = "") -> timeseries.Panel:
    """Half a row. `lines` gives a query for each legend; the one named `budget` is dashed."""
    panel = (
        timeseries.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .span(12)
        .height(8)
        .unit(unit)
        .min(0)
        .no_value("None")
        .fill_opacity(8)
        .show_points(kinds.VisibilityMode.NEVER)
        .legend(common.VizLegendOptions().show_legend(True))
        .tooltip(
            common.VizTooltipOptions()
            .mode(kinds.TooltipDisplayMode.MULTI)
            .sort(kinds.SortOrder.DESCENDING)
        )
    )
    for position, (legend, query) in enumerate(lines.items()):
        panel.with_target(_query(query, position).range().legend_format(legend))
    if "budget" in lines:
        dashed = {
            "custom.lineStyle": {"fill": "dash", "dash": [10, 10]},
            "custom.fillOpacity": 0,
            "color": {"mode": "fixed", "fixedColor": "red"},
        }
        panel.override_by_name("budget", _properties(dashed))
    if any("{{pattern}}" in legend for legend in lines):
        link = dashboard.DashboardLink("Open this pattern")
        panel.data_links([link.url(PATTERN_PAGE + "${__field.labels.pattern}")])
    return panel


def listing(title: str, column: str, unit: str, query: str, about: str = "") -> table.Panel:
    """Half a row: a line for each series, largest first. With no `column`, only their labels."""
    layout = {
        "excludeByName": {"Time": True, "Value": not column},
        "renameByName": {"Value": column},
    }
    link = {"title": "Open this pattern", "url": PATTERN_PAGE + "${__value.text:percentencode}"}
    return (
        table.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .span(12)
        .height(8)
        .no_value("None")
        .with_target(_query(query).instant().format(PromQueryFormat.TABLE))
        .with_transformation(model.DataTransformerConfig("organize", options=layout))
        .sort_by([common.TableSortByFieldState().display_name(column).desc(True)])
        .override_by_field_type("number", _properties({"unit": unit}))
        .override_by_name("pattern", _properties({"links": [link]}))
    )


def distribution(title: str, buckets: str) -> heatmap.Panel:
    """Half a row: how a histogram of seconds moves over time."""
    colors = heatmap.HeatmapColorOptions().mode(HeatmapColorMode.SCHEME).scheme("Blues").steps(64)
    return (
        heatmap.Panel()
        .title(title)
        .datasource(SOURCE)
        .span(12)
        .height(8)
        .calculate(False)
        .show_tooltip()
        .color(colors)
        .y_axis(heatmap.YAxisConfig().unit("s"))
        .with_target(
            _query(buckets).range().format(PromQueryFormat.HEATMAP).legend_format("{{le}}")
        )
    )


def _query(expression: str, position: int = 0) -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(expression).ref_id(chr(ord("A") + position))


def _properties(settings: Mapping[str, object]) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(name, value) for name, value in settings.items()]
