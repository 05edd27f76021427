"""The PromQL that the dashboards repeat."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scope:
    """Writes queries over the series that `matchers` select. Metrics go without `shapegate_`."""

    matchers: str

    def where(self, matcher: str) -> Scope:
        return Scope(f"{self.matchers}, {matcher}")

    def series(self, metric: str) -> str:
        return f"shapegate_{metric}{{{self.matchers}}}"

    def rate(self, metric: str, by: str = "") -> str:
        return _sum(f"rate({self.series(metric)}[$__rate_interval])", by)

    def total(self, metric: str, by: str = "") -> str:
        """Over the dashboard's range. `increase` alone misses what a new series starts with."""
        series = self.series(metric)
        new = f"{series} unless {series} offset $__range"
        return _sum(f"({new}) or increase({series}[$__range])", by)

    def quantile(self, share: float, by: str = "") -> str:
        buckets = self.rate("request_duration_seconds_bucket", f"le, {by}" if by else "le")
        return f"histogram_quantile({share}, {buckets})"

    def per_request(self, metric: str, by: str = "") -> str:
        forwarded = self.where('verdict!="denied"').rate("requests_total", by)
        return f"{self.rate(metric, by)} / ({forwarded} > 0)"

    def highest(self, metric: str, by: str = "") -> str:
        """Of a gauge that every replica has."""
        return f"max by ({by}) ({self.series(metric)})"


def top(query: str) -> str:
    return f"topk(10, {query} > 0)"


def _sum(query: str, by: str) -> str:
    return f"sum by ({by}) ({query})" if by else f"sum({query})"
