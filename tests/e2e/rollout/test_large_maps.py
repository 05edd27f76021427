"""Thousands of patterns. Costs are compared as processor time, which load does not stretch."""

import itertools
import json
import resource

from e2e.rollout.road import shapegate

FIELDS = [f"f{number}" for number in range(40)]


def processor_seconds(*arguments):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    shapegate(*arguments)
    return used() - before


def recording(shapes):
    """Finds on one collection, each by three fields of its own."""

    def entry(fields):
        value = [{"value": "<string>"}]
        tests = [{"test": {"path": path, "operator": "eq", "operands": value}} for path in fields]
        find = {"engine": "mongodb", "kind": "read", "operation": "find", "resource": "shop.users"}
        shape = find | {"clauses": {"filter": {"all": tests}}}
        return {"engine": "mongodb", "shape": shape, "usage": {"allowed": 1, "accepted": 1}}

    choices = itertools.islice(itertools.combinations(FIELDS, 3), shapes)
    return json.dumps({"version": 1, "shapes": [entry(fields) for fields in choices]})


def test_ten_times_the_shapes_cost_nowhere_near_a_hundred_times_as_much(road):
    def costs(shapes):
        road.map.unlink(missing_ok=True)
        road.recording.write_text(recording(shapes))
        files = ["--map", road.map, "--from", road.recording]
        return [processor_seconds(command, *files) for command in ("learn", "check", "report")]

    for small, large in zip(costs(150), costs(1500), strict=True):
        assert large < 40 * small
    assert road.map.read_text().count("mongodb:") == 1500


def test_a_map_of_5000_patterns_names_each_query(road, mongod, shop):
    """Half differ in their fields, and half only in a template."""
    numbers = range(2500)
    filters = {f"by-field-{n}": f"{{ email: <string>, f{n}: <number> }}" for n in numbers}
    filters |= {f"by-prefix-{n}": f'{{ email: "T{n}#<string>" }}' for n in numbers}
    road.map.write_text(
        "version: 1\npatterns:\n"
        + "".join(
            f"  {name}:\n    mongodb: {{ find: shop.users, filter: {query} }}\n"
            for name, query in filters.items()
        )
    )
    gateway = road.enforce(mongod)
    with mongod.client(gateway.address) as client:
        for number in (0, 24, 249, 2499):
            client.shop.users.find_one({"email": "a", f"f{number}": 1})
            client.shop.users.find_one({"email": f"T{number}#a"})
    metrics = gateway.metrics()
    for number, kind in itertools.product((0, 24, 249, 2499), ("field", "prefix")):
        assert metrics.requests(pattern=f"by-{kind}-{number}", verdict="allowed") == 1
