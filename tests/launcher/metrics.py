"""One scrape of `/metrics`."""

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample


class Metrics:
    def __init__(self, text: str) -> None:
        self.text = text
        families = text_string_to_metric_families(text)
        self._samples = [sample for family in families for sample in family.samples]

    def samples(self, name: str, /, **labels: str) -> list[Sample]:
        """The series of that name that have at least these labels."""
        return [s for s in self._samples if s.name == name and labels.items() <= s.labels.items()]

    def total(self, name: str, /, **labels: str) -> float:
        return sum(sample.value for sample in self.samples(name, **labels))

    def requests(self, **labels: str) -> float:
        return self.total("shapegate_requests_total", **labels)

    def violations(self, **labels: str) -> float:
        return self.total("shapegate_violations_total", **labels)

    def rows(self, **labels: str) -> float:
        return self.total("shapegate_rows_total", **labels)
