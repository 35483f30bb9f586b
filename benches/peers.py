"""CPU per call beside other OpenAPI-to-MCP servers, installed from their registries, by the method of `calls`.

toolgate checks an API key and a quota on every call; the peers run open, with their defaults.
None of them stores an audit trail.
With `--plot FILE`, the multiples are also drawn as SVG.
"""

import json
import math
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import nginx
import orders
from calls import through_gateway, through_proxy
from measure import command_line, print_row, scratch
from pressure import LOAD_CORE, SERVER_CORE, Load
from scenarios import HEADLINE, Scenario

from rig.client import HANDSHAKE, STATELESS, Client
from rig.process import Command, Process, free_port, installed

FASTMCP = """
import json, sys
import httpx2
from fastmcp import FastMCP
spec, base_url, port = sys.argv[1:]
server = FastMCP.from_openapi(json.load(open(spec)), httpx2.AsyncClient(base_url=base_url))
server.run("http", host="127.0.0.1", port=int(port), json_response=True, log_level="warning", show_banner=False)
"""


def rmcp_openapi(spec: Path, base_url: str, port: int) -> Command:
    program = installed("rmcp-openapi/bin/rmcp-openapi-server")
    return [program, spec, "--base-url", base_url, "--bind-address", "127.0.0.1", "--port", str(port)]


def fastmcp(spec: Path, base_url: str, port: int) -> Command:
    return [installed("fastmcp/bin/python"), "-c", FASTMCP, spec, base_url, str(port)]


def through_peer(name: str, scenario: Scenario, upstream: nginx.Nginx, services: ExitStack) -> Load:
    launch, revision = {"rmcp-openapi": (rmcp_openapi, HANDSHAKE), "FastMCP": (fastmcp, STATELESS)}[name]
    files, port = services.enter_context(scratch()), free_port()
    (files / "spec.json").write_text(json.dumps(orders.description(scenario.tools)))
    command = [*SERVER_CORE, *launch(files / "spec.json", upstream.url, port)]
    quiet = {"RMCP_OPENAPI_LOG": "warn", "FASTMCP_LOG_LEVEL": "WARNING", "FASTMCP_CHECK_FOR_UPDATES": "off"}
    server, url = services.enter_context(Process(command, files / "log", quiet)), f"http://127.0.0.1:{port}/mcp"
    server.wait_until(lambda: Client(url, revision).send("tools/list", {}))
    arguments = scenario.params["arguments"]
    if "body" in arguments:
        arguments = arguments["body"] if name == "FastMCP" else {"request_body": arguments["body"]}
    headers, body = Client(url, revision).request("tools/call", scenario.params | {"arguments": arguments}, "@id")
    return Load(server, url, headers, body, scenario.expected, upstream)


def multiples(scenario: Scenario, upstream: nginx.Nginx, rounds: int) -> dict[str, float]:
    with ExitStack() as services:
        floor = through_proxy(scenario, upstream, services)
        loads = {"toolgate": through_gateway(scenario, upstream, services)}
        loads |= {name: through_peer(name, scenario, upstream, services) for name in ("rmcp-openapi", "FastMCP")}

        def multiple(load: Load) -> float:
            # Among 1,000 tools, a peer may finish no call in its first second.
            load.microseconds_each(4)
            return median(load.microseconds_each(3) / floor.microseconds_each(1) for _ in range(rounds))

        return {name: multiple(load) for name, load in loads.items()}


def plot(rows: dict[str, dict[str, float]]) -> str:
    """Bars on a logarithmic scale, on which nginx is 1."""
    marks, y = [], 20
    for row, figures in rows.items():
        marks.append(f'<text x="10" y="{(y := y + 30)}" font-weight="bold">{row}</text>')
        for name, figure in figures.items():
            width, colour = 150 * math.log10(max(figure, 1.01)), "#1a7f37" if name == "toolgate" else "#8c959f"
            marks.append(f'<text x="10" y="{(y := y + 20)}">{name}</text>')
            marks.append(f'<rect x="110" y="{y - 12}" width="{width:.0f}" height="14" fill="{colour}"/>')
            marks.append(f'<text x="{116 + width:.0f}" y="{y}">{figure:.1f}</text>')
    frame = f'xmlns="http://www.w3.org/2000/svg" width="640" height="{y + 16}" font-family="sans-serif" font-size="13"'
    title = '<text x="10" y="22">CPU per call as a multiple of nginx (logarithmic; shorter is better)</text>'
    return "\n".join([f"<svg {frame}>", '<rect width="100%" height="100%" fill="white"/>', title, *marks, "</svg>\n"])


def main() -> None:
    parser = command_line(__doc__, rounds=3)
    parser.add_argument("--plot", type=Path, metavar="FILE")
    options, rows = parser.parse_args(), {}
    print_row("", "toolgate", "rmcp-openapi", "FastMCP")
    with nginx.upstream(LOAD_CORE) as upstream:
        for scenario in (scenario for scenario in HEADLINE if options.filter in scenario.name):
            rows[scenario.name] = multiples(scenario, upstream, options.rounds)
            print_row(scenario.name, *(f"{figure:.1f}" for figure in rows[scenario.name].values()))
    if options.plot:
        options.plot.write_text(plot(rows))


if __name__ == "__main__":
    main()
