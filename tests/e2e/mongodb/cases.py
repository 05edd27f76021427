"""Reads `tests/cases/mongodb.json`, builds its shop, and runs its cases."""

import json
import re
from datetime import UTC, datetime, timedelta

from bson import json_util
from pymongo.errors import OperationFailure

from e2e.mongodb.denials import rule_of
from launcher.cache import TESTS

# json_util would make a BSON regex of the $regex operator, and the cases use both.
_FILE = json.loads(
    (TESTS / "cases/mongodb.json").read_text(),
    object_hook=lambda doc: doc if "$regex" in doc else json_util.object_hook(doc),
)
CASES = _FILE["cases"]


def build_shop(client):
    for step in _FILE["setup"]:
        if "fill" in step:
            documents = (_expand(step["doc"], i) for i in range(step["count"]))
            client.shop[step["fill"]].insert_many(documents)
        else:
            client.shop.command(step)


def verdict(database, command):
    """`allow`, the rule that denied the command, or the name of the server's own error."""
    try:
        reply = database.command(command, read_preference=database.read_preference)
    except OperationFailure as error:
        return rule_of(error) or error.details.get("codeName")
    return reply.get("writeErrors", "allow")


def wrong_verdicts(client, cases=CASES):
    """What was said of each case that did not get its verdict."""
    said = ((case, verdict(client.shop, case["command"])) for case in cases)
    return {case["name"]: got for case, got in said if got != case["expect"]}


def _expand(template, i):
    """The templates that the file explains under `about`."""

    def number(match):
        return i % int(match[1]) if match[1] else i

    match template:
        case "$hour":
            return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=i)
        case str() if whole := re.fullmatch(r"\$i(?:%(\d+))?", template):
            return number(whole)
        case str():
            return re.sub(r"\{i(?:%(\d+))?\}", lambda hole: str(number(hole)), template)
        case {"$pick": choices}:
            return _expand(choices[i % len(choices)], i)
        case dict():
            fields = {key: _expand(value, i) for key, value in template.items()}
            return {key: value for key, value in fields.items() if value != "$missing"}
        case list():
            return [_expand(item, i) for item in template]
    return template
