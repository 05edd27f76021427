"""Parse Server as it is published, and a client of its REST API."""

import json
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager

import pytest

from e2e.rollout.applications.node import node_modules
from launcher.ports import HOST, free_port
from launcher.process import Process
from launcher.toolchains import tool

HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))
MASTER_KEY = "only-for-tests"


@contextmanager
def parse_server(database_uri, folder):
    port = free_port()
    parse = Parse(f"http://{HOST}:{port}/parse")
    command = [
        *(tool("node"), node_modules() / "parse-server/bin/parse-server"),
        *("--appId", "app", "--masterKey", MASTER_KEY, "--databaseURI", database_uri),
        *("--host", HOST, "--port", str(port), "--serverURL", parse.url),
        *("--logsFolder", folder, "--allowClientClassCreation", "true"),
    ]
    with Process(command, folder / "parse", {"PARSE_SERVER_LOGS_FOLDER": str(folder)}) as process:
        process.wait_until(lambda: parse("GET", "/health")["status"] == "ok", tolerate=(OSError,))
        yield parse


class Parse:
    def __init__(self, url):
        self.url = url

    def __call__(self, method, path, body=None, *, user=None, master=False, **query):
        headers = {"X-Parse-Application-Id": "app", "Content-Type": "text/plain"}
        if user:
            headers["X-Parse-Session-Token"] = user["sessionToken"]
        if master:
            headers["X-Parse-Master-Key"] = MASTER_KEY
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
        texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in query.items()}
        url = f"{self.url}{path}?{urllib.parse.urlencode(texts)}"
        with HTTP.open(urllib.request.Request(url, body, headers, method=method)) as response:
            return json.load(response)


def pointer(kind, item):
    return {"__type": "Pointer", "className": kind, "objectId": item["objectId"]}


def use(parse, seed):
    """Sign-up, login, roles, objects and files, with users whom `seed` makes new."""
    author, reader, outsider = (join(parse, f"{name}{seed}") for name in ("ann", "bob", "cy"))
    members = {"__op": "AddRelation", "objects": [pointer("_User", reader)]}
    role = {"name": f"readers{seed}", "ACL": {"*": {"read": True}}, "users": members}
    parse("POST", "/roles", role, master=True)
    write_posts(parse, author, reader, outsider, role["name"])
    keep_a_file(parse, author)

    parse("PUT", f"/users/{author['objectId']}", {"nickname": "a"}, user=author)
    parse("POST", "/logout", {}, user=outsider)
    with pytest.raises(urllib.error.HTTPError, match="400"):
        parse("GET", "/users/me", user=outsider)


def join(parse, name):
    login = {"username": name, "password": f"{name}-password"}
    parse("POST", "/users", {**login, "email": f"{name}@example.com"})
    with pytest.raises(urllib.error.HTTPError, match="404"):
        parse("POST", "/login", {**login, "password": "wrong"})
    user = parse("POST", "/login", login)
    assert parse("GET", "/users/me", user=user)["username"] == name
    return user


def write_posts(parse, author, reader, outsider, role):
    acl = {author["objectId"]: {"read": True, "write": True}, f"role:{role}": {"read": True}}
    by_author = {"author": pointer("_User", author)}
    posts = [
        parse("POST", "/classes/Post", {"likes": n, "ACL": acl, **by_author}, user=author)
        for n in range(3)
    ]
    first = f"/classes/Post/{posts[0]['objectId']}"
    parse("PUT", first, {"likes": {"__op": "Increment", "amount": 5}}, user=author)
    parse("PUT", first, {"tags": {"__op": "AddUnique", "objects": ["new"]}}, user=author)
    assert parse("GET", first, user=reader, include="author")["likes"] == 5

    query = {"where": by_author | {"likes": {"$gte": 1}}, "order": "-createdAt", "count": 1}
    assert parse("GET", "/classes/Post", user=reader, **query)["count"] == 3
    assert parse("GET", "/classes/Post", user=outsider, **query)["results"] == []
    parse("DELETE", first, user=author)


def keep_a_file(parse, user):
    file = parse("POST", "/files/note.txt", b"hello" * 100_000, user=user)
    with HTTP.open(file["url"]) as response:
        assert response.read() == b"hello" * 100_000
    request = urllib.request.Request(
        f"{parse.url}/files/{file['name']}",
        headers={"X-Parse-Application-Id": "app", "X-Parse-Master-Key": MASTER_KEY},
        method="DELETE",
    )
    HTTP.open(request).close()
