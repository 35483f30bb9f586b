"""No arguments reach a barred route or set a bound name, as Express and `qs` read the request. The cases are seeded."""

import base64
import json
import random
from urllib.parse import urlencode

import pytest

from parts.express import running_express
from rig.client import Client, body_of, failure_of

CASES = 500
FORM = "application/x-www-form-urlencoded"
TENANT = {"name": "tenant", "in": "query"}
PATH_PIECES = ["7", "a", "export", "EXPORT", "refund", "History", "/", "/", "/", ":void", ".json", ";x", "%", " ", "é"]
KEY_STEPS = ["tenant", "tenant", "_method", "items", "where", "note", "0", "tenants"]


def operation(name, *parameters, media_type=None):
    described = {"operationId": name, "parameters": list(parameters)}
    if media_type:
        described["requestBody"] = {"content": {media_type: {}}}
    return described


def in_path(name):
    return {"name": name, "in": "path", "schema": {"type": "string"}}


ROUTES = {
    "/orders/{id}": {"get": operation("getOrder", in_path("id"))},
    "/files/{path}": {"get": operation("getFile", in_path("path"))},
    "/orders/export": {"get": operation("barredExport")},
    "/orders/{id}/refund": {"post": operation("barredRefund", in_path("id"))},
    "/orders/{id}:void": {"post": operation("barredVoid", in_path("id"))},
    "/files/{path}/history": {"get": operation("barredHistory", in_path("path"))},
}
FILTERS = [{"name": "flat", "in": "query"}, {"name": "deep", "in": "query", "style": "deepObject"}]
NOTES = {
    "/notes": {
        "get": operation("find", TENANT, *FILTERS),
        "post": operation("form", TENANT, media_type=FORM),
        "patch": operation("json", TENANT, media_type="application/json"),
        "put": operation("upload", TENANT, media_type="application/octet-stream"),
    }
}


@pytest.fixture(scope="module")
def express(tmp_path_factory):
    with running_express(tmp_path_factory.mktemp("express")) as url:
        yield url


def serve(gateway, base_url, paths, settings):
    config = f'spec = "api.json"\nbase_url = "{base_url}"\nexpose = "write"\n{settings}'
    gateway.write({"api.json": {"openapi": "3.1.0", "paths": paths}, "api.toml": config})
    gateway.start()
    return Client(gateway.url("/mcp/api"))


def readings(client, tool, make_arguments):
    """The arguments of each call that was sent, with how Express read it."""
    rng = random.Random(1)
    sent = []
    for _ in range(CASES):
        arguments = make_arguments(rng)
        result = client.call(tool, arguments)
        if result.get("isError"):
            assert failure_of(result)["code"] == "INVALID_ARGUMENTS", arguments
        else:
            sent.append((arguments, body_of(result)))
    assert len(sent) > CASES / 10, "too few calls were sent to show anything"
    return sent


@pytest.mark.parametrize("mount", ["plain", "decoded"])
@pytest.mark.parametrize(("tool", "argument"), [("get_order", "id"), ("get_file", "path")])
def test_no_value_reaches_a_barred_route(gateway, express, mount, tool, argument):
    settings = 'exclude = ["barred_*"]\ntools.get_file.allow_slashes = ["path"]'
    client = serve(gateway, f"{express}/{mount}", ROUTES, settings)

    def make_arguments(rng):
        pieces = rng.choices(PATH_PIECES, k=rng.randint(1, 3))
        return {argument: rng.choice(["", "7/"]) + "".join(pieces)}

    sent = readings(client, tool, make_arguments)
    assert [arguments for arguments, read in sent if read["route"] == "barred"] == []
    assert any(read["route"] == tool for _, read in sent)


def random_key(rng):
    key = rng.choice(["{}", "{}", "{}", "[{}]"]).format(rng.choice(KEY_STEPS))
    for step in rng.choices(KEY_STEPS, k=rng.choice([0, 0, 1, 2])):
        key += rng.choice(["[{}]", ".{}", "[][{}]"]).format(step)
    return key


def random_value(rng, depth):
    kind = rng.choice(["text", "text", "list", "object"]) if depth else "text"
    if kind == "list":
        return [random_value(rng, depth - 1) for _ in range(rng.randint(1, 2))]
    if kind == "object":
        return random_object(rng, depth - 1)
    return rng.choice(["globex", "acme"])


def random_object(rng, depth=2):
    return {random_key(rng): random_value(rng, depth) for _ in range(rng.randint(1, 2))}


def random_file(rng):
    fields = random_object(rng, 0)
    media_type, text = rng.choice([(FORM, urlencode(fields)), ("application/json", json.dumps(fields))])
    media_type = rng.choice([media_type, media_type.upper()])
    return f"data:{media_type};base64,{base64.b64encode(text.encode()).decode()}"


def tenants_in(value):
    """Every value that a key `tenant` has, at any depth."""
    if isinstance(value, dict):
        if "tenant" in value:
            yield value["tenant"]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from tenants_in(item)


def is_pinned(read):
    if "_method" in read["query"] or "_method" in read.get("body", {}):
        return False
    # `qs` makes a list of a name that comes twice.
    found = [tenant if isinstance(tenant, list) else [tenant] for tenant in tenants_in(read)]
    return read["query"]["tenant"] == "acme" and all(item == "acme" for items in found for item in items)


@pytest.mark.parametrize(
    ("tool", "make_arguments"),
    [
        ("find", lambda rng: {rng.choice(["flat", "deep"]): random_object(rng)}),
        ("form", lambda rng: {"body": random_object(rng)}),
        ("json", lambda rng: {"body": random_object(rng)}),
        ("upload", lambda rng: {"body": random_file(rng)}),
    ],
)
def test_no_arguments_set_a_bound_name(gateway, express, tool, make_arguments):
    client = serve(gateway, f"{express}/plain", NOTES, 'bind.tenant = "acme"')
    sent = readings(client, tool, make_arguments)
    assert [arguments for arguments, read in sent if not is_pinned(read)] == []
    assert all(read["route"] == "notes" for _, read in sent)
