"""The API that the benchmarks call: its description, its config, and the replies that nginx serves for it."""

import json

from rig.client import Json

MARK = "order-from-upstream"
"""In every reply, so that a result can be told from an error."""

NEW_ORDER: Json = {
    "customer": "customer-4417",
    "comment": "Ring twice, please",
    "items": [{"product": f"product-{n}", "count": 1 + n % 5} for n in range(20)],
}


def description(tools: int = 2) -> Json:
    """A write, a read, and as many more reads as make up `tools`."""
    item = {
        "type": "object",
        "properties": {"product": {"type": "string"}, "count": {"type": "integer", "minimum": 1}},
        "required": ["product", "count"],
    }
    fields = {"customer": {"type": "string"}, "comment": {"type": "string"}, "items": {"type": "array", "items": item}}
    content = {"application/json": {"schema": {"type": "object", "properties": fields, "required": ["customer"]}}}
    parameters = [
        {"in": "path", "name": "id", "schema": {"type": "string"}, "required": True},
        {"in": "query", "name": "currency", "schema": {"type": "string"}},
    ]

    def operation(name: str, **inputs: object) -> Json:
        summary = name.replace("_", " ").capitalize()
        return {"operationId": name, "summary": summary, **inputs, "responses": {"200": {"description": "The order."}}}

    paths = {"/orders": {"post": operation("create_order", requestBody={"content": content, "required": True})}}
    for noun in ["order", *(f"archive{n}" for n in range(tools - 2))]:
        paths[f"/{noun}s/{{id}}"] = {"get": operation(f"get_{noun}", parameters=parameters)}
    return {"openapi": "3.1.0", "info": {"title": "Orders", "version": "1"}, "paths": paths}


def pair(base_url: str, tools: int = 2, settings: str = "") -> dict[str, object]:
    config = f'spec = "orders.json"\nbase_url = "{base_url}"\nexpose = "write"\n{settings}'
    return {"orders.json": description(tools), "orders.toml": config}


def replies() -> dict[str, str]:
    """By order id."""
    return {
        "1kb": _order(1_000),
        "100kb": _order(100_000),
        "1mb": _order(1_000_000),
        "100kb-pretty": _order(100_000, indent=2),
        "100kb-non-ascii": _order(100_000, name="Größe 特大 чашка 🍵"),
        "100kb-long-strings": _order(100_000, name='A line of prose, with "quoted" words in it, goes on.\n' * 90),
    }


def _order(size: int, name: str = "Stoneware mug", indent: int | None = None) -> str:
    """An order of about `size` bytes."""

    def with_items(count: int) -> str:
        items = [
            {"product": f"product-{1000 + n}", "name": name, "count": 2, "price": 12.5, "labels": ["gift", "fragile"]}
            for n in range(count)
        ]
        separators = None if indent else (",", ":")
        return json.dumps({"kind": MARK, "items": items}, ensure_ascii=False, indent=indent, separators=separators)

    item_size = len(with_items(2).encode()) - len(with_items(1).encode())
    return with_items(round(size / item_size))
