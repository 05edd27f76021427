"""Writes the dashboards: `tests/launch.py run python deploy/grafana/source/generate.py`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import Panel
from panels import board, choice, distribution, graph, listing, number
from promql import Scope, top

ENGINES = Scope('engine=~"$engine"')
QUERIES = ENGINES.where('pattern!="system"')
REFUSED = ENGINES.where('verdict!="allowed"')
UNMAPPED = ENGINES.where('pattern=~"unmapped:.+"')
ONE = ENGINES.where('pattern="$pattern"')

REQUESTS = "requests_total"
VIOLATIONS = "violations_total"
SECONDS = "request_duration_seconds_sum"
ERRORS = "upstream_errors_total"
UNITS = "capacity_units_total"
DOLLARS = "cost_dollars_total"
EACH = "engine, pattern"


def overview() -> Dashboard:
    denied = ENGINES.where('verdict="denied"')
    breaches = ENGINES.highest("over_budget", f"{EACH}, limit")
    over_budget = f"count({ENGINES.highest('over_budget', EACH)}) or vector(0)"
    panels = [
        number("Requests", "reqps", QUERIES.rate(REQUESTS)),
        number("p99", "s", QUERIES.quantile(0.99)),
        number("Denied", "reqps", denied.rate(REQUESTS), bad_above=0),
        number("Patterns over budget", "none", over_budget, bad_above=0),
        graph("Busiest patterns", "reqps", {"{{pattern}}": top(QUERIES.rate(REQUESTS, EACH))}),
        graph("Slowest patterns, by p99", "s", {"{{pattern}}": top(QUERIES.quantile(0.99, EACH))}),
        graph("Verdicts", "reqps", {"{{verdict}}": ENGINES.rate(REQUESTS, "verdict")}),
        graph("Violations", "reqps", {"{{rule}}": ENGINES.rate(VIOLATIONS, "rule")}),
        listing("Over budget now", "", "none", breaches),
        hot_keys(ENGINES),
        graph("Errors from the database", "reqps", {"{{class}}": ENGINES.rate(ERRORS, "class")}),
        graph(
            "Client connections",
            "none",
            {"{{upstream}}": f"sum by (upstream) ({ENGINES.series('connections')})"},
        ),
        graph(
            "Gateway CPU",
            "percentunit",
            gateways("rate(process_cpu_seconds_total[$__rate_interval])"),
        ),
        graph("Gateway memory", "bytes", gateways("process_resident_memory_bytes")),
    ]
    return filled(board("overview", "overview", "Traffic, verdicts and health."), panels)


def pattern() -> Dashboard:
    def budgeted(title: str, unit: str, metric: str, limit: str) -> Builder[Panel]:
        lines = {"average": ONE.per_request(metric), "budget": ONE.highest(f"budget_{limit}")}
        return graph(title, unit, lines)

    latency = {
        "p50": ONE.quantile(0.5),
        "p99": ONE.quantile(0.99),
        "budget": ONE.highest("budget_p99_seconds"),
    }
    panels = [
        listing("In the map", "", "none", ONE.highest("pattern_info", "operation, resource, owner"))
        .height(4)
        .span(24),
        graph("Requests", "reqps", {"{{verdict}}": ONE.rate(REQUESTS, "verdict")}),
        graph("Violations", "reqps", {"{{rule}}": ONE.rate(VIOLATIONS, "rule")}),
        graph("Latency", "s", latency),
        distribution("Latency distribution", ONE.rate("request_duration_seconds_bucket", "le")),
        budgeted("Rows per request", "short", "rows_total", "rows"),
        budgeted("Bytes per request", "bytes", "bytes_total", "bytes"),
        budgeted("Capacity units per request (DynamoDB)", "short", UNITS, "capacity_units"),
        graph("Keys named per request", "short", {"average": ONE.per_request("keys_total")}),
        graph("Errors from the database", "reqps", {"{{class}}": ONE.rate(ERRORS, "class")}),
        hot_keys(ONE),
    ]
    names = choice("pattern", f"label_values({QUERIES.series(REQUESTS)}, pattern)")
    dashboard = board("pattern", "one pattern", "One named query, against its budget.")
    return filled(dashboard.with_variable(names), panels)


def rollout() -> Dashboard:
    observed = ENGINES.where('verdict="would_deny"')
    everything = QUERIES.total(REQUESTS)
    used = f"{ENGINES.total(REQUESTS, EACH)} > 0"
    observing = ENGINES.where('mode="observe"').highest("mode", "upstream")
    days_left = f"({ENGINES.highest('allow_expiry_timestamp_seconds', EACH)} - time()) / 86400"
    unmapped = f"({UNMAPPED.total(REQUESTS)} or vector(0))"
    shapes = f"count({UNMAPPED.total(REQUESTS, EACH)} > 0) or vector(0)"
    panels = [
        number(
            "Enforce would deny",
            "percentunit",
            f"{observed.total(REQUESTS)} / {everything}",
            bad_above=0,
        ),
        number("Mapped", "percentunit", f"1 - {unmapped} / {everything}"),
        number("Unmapped shapes", "none", shapes, bad_above=0),
        number("Upstreams still observing", "none", f"sum({observing})"),
        graph(
            "Share of the traffic that breaks each rule",
            "percentunit",
            {"{{rule}}": f"{ENGINES.rate(VIOLATIONS, 'rule')} / scalar({QUERIES.rate(REQUESTS)})"},
            "A rule that stays at zero can be set to deny.",
        ),
        graph("Denied, or would be", "reqps", {"{{pattern}}": top(REFUSED.rate(REQUESTS, EACH))}),
        listing(
            "What enforce would deny",
            "requests",
            "short",
            f"round({observed.total(REQUESTS, EACH)}) > 0",
            "The gateway's status page says why, and gives the YAML for an unmapped shape.",
        ),
        listing(
            "Rules broken",
            "requests",
            "short",
            f"round({ENGINES.total(VIOLATIONS, f'{EACH}, rule')}) > 0",
        ),
        listing(
            "Patterns that were not used",
            "",
            "none",
            f"{ENGINES.highest('pattern_info', f'{EACH}, owner')} unless on ({EACH}) {used}",
            "Dead entries, or flows that this traffic has not tried.",
        ),
        listing("Exceptions that expire", "days left", "none", f"floor({days_left})"),
        graph(
            "Probes for plans and key schemas",
            "reqps",
            {"{{result}}": ENGINES.rate("probes_total", "result")},
            "Under enforce, an unmapped query whose probe fails is denied as unverified.",
        ).span(24),
    ]
    about = "What stands between observe and enforce."
    return filled(board("rollout", "roll-out readiness", about), panels)


def cost() -> Dashboard:
    estimated = ENGINES.where('source="estimated"').total(DOLLARS)
    examined = QUERIES.where('kind="documents"').total("examined_total", EACH)
    samples = QUERIES.total("examined_samples_total", EACH)
    hourly = f"{ENGINES.rate(DOLLARS, f'{EACH}, source')} * 3600"
    monthly = f"{ENGINES.rate(DOLLARS)} * 3600 * 730"
    panels = [
        number("Time in the database", "s", QUERIES.total(SECONDS)),
        number("DynamoDB cost", "currencyUSD", ENGINES.total(DOLLARS)),
        number(
            "Of which estimated",
            "percentunit",
            f"({estimated} or vector(0)) / {ENGINES.total(DOLLARS)}",
        ),
        number("A month at this rate", "currencyUSD", monthly),
        graph(
            "Database time",
            "short",
            {"{{pattern}}": top(QUERIES.rate(SECONDS, EACH))},
            "Seconds of waiting each second, which is the average number of requests in flight.",
        ),
        listing("Database time, in all", "time", "s", QUERIES.total(SECONDS, EACH)),
        graph("Dollars an hour", "currencyUSD", {"{{pattern}} ({{source}})": top(hourly)}),
        listing(
            "Dollars, in all", "cost", "currencyUSD", ENGINES.total(DOLLARS, f"{EACH}, source")
        ),
        graph(
            "Capacity units a second",
            "short",
            {
                "{{pattern}} {{kind}} ({{source}})": top(
                    ENGINES.rate(UNITS, f"{EACH}, kind, source")
                )
            },
        ),
        listing(
            "Database time, by owner",
            "time",
            "s",
            f"sum by (owner) ({QUERIES.total(SECONDS, EACH)} * on ({EACH}) group_left (owner) "
            f"topk by ({EACH}) (1, {ENGINES.series('pattern_info')}))",
        ),
        graph("Rows a second", "short", {"{{pattern}}": top(QUERIES.rate("rows_total", EACH))}),
        graph("Bytes a second", "Bps", {"{{pattern}}": top(QUERIES.rate("bytes_total", EACH))}),
        listing(
            "Documents examined per request (MongoDB)",
            "documents",
            "short",
            f"{examined} / ({samples} > 0)",
            "Empty unless the gateway is set to sample what reads examine.",
        ).span(24),
    ]
    return filled(board("cost", "cost", "Time, data and dollars, by pattern and owner."), panels)


def hot_keys(scope: Scope) -> Builder[Panel]:
    shares = {"{{pattern}} {{key}}": scope.highest("hot_key_share", f"{EACH}, key")}
    about = "Each is a keyed hash. `shapegate hot-key HASH VALUE` tests a suspected key."
    return graph("Hot keys, by share of their pattern", "percentunit", shares, about)


def gateways(query: str) -> dict[str, str]:
    return {"{{instance}}": f"{query} and on (job, instance) {ENGINES.series('mode')}"}


def filled(dashboard: Dashboard, panels: Sequence[Builder[Panel]]) -> Dashboard:
    for position, panel in enumerate(panels, start=1):
        panel.build().id_val = position
        dashboard.with_panel(panel)
    return dashboard


def main(folder: Path) -> None:
    for make in (overview, pattern, rollout, cost):
        text = JSONEncoder(indent=2).encode(make().build())
        (folder / f"{make.__name__}.json").write_text(text + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / "dashboards")
