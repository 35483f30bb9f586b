"""Steady load while everything around the gateway fails. It exits with 1 if the gateway does not hold.

Each call carries a value of its own, which the upstream echoes with the identity that it saw. Meanwhile
a file is edited every second, and a third of the edits are broken; one API hangs, resets and sends garbage
on connections that the healthy ones share; the issuer and Valkey go away and come back; and clients vanish.
MCP servers, over HTTP and as child processes, die in the middle of calls, lose their sessions and come back.

No answer may be wrong, no healthy API may fail, and memory and descriptors must be flat: the median of the
last quarter is compared with that of the second. No write may reach an MCP server twice, each server must answer
again in the end, and no session or child process may be left behind.
"""

import argparse
import asyncio
import hashlib
import json
import math
import random
import secrets
import sys
import time
from asyncio import StreamReader, StreamWriter
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, closing
from itertools import count, product
from pathlib import Path
from statistics import median

from measure import memory_mb, print_row, quiet_gateway, scratch
from soak_mcp import CHILD_APIS, HEALTHY_API, MCP_APIS, MORTAL_APIS, McpServers, children_of
from stage import QUOTA
from unreliable import FAULTS, Echo, Issuer, read_message, reset
from wire import as_bytes

from parts.valkey import Valkey
from rig.client import HANDSHAKE, STATELESS, Client, Json, body_of, failure_of
from rig.gateway import Gateway
from rig.process import PATIENCE, free_port, wait_for
from rig.web import fetch

APIS = ["steady", "edited", "exchanged", "flaky"]
SCOPES = [f"{api}:{right}" for api in APIS + MCP_APIS for right in ("read", "write")]
CALLERS, CALLS_A_SECOND = 16, 320
MCP_CALLERS = ["key0", "key1", "user0", "user1"]
MCP_CALLS_A_SECOND = 80
CALLS_BETWEEN_DEATHS = {"remote": 20, "child": 60, "common": 240}
"""For each caller. A child that died more often would spend the run in the pause before its restart."""
OUTAGE_SECONDS = 3
FLAKY_CODES = {"UPSTREAM_TIMEOUT", "UPSTREAM_UNREACHABLE", "UNAVAILABLE"}
MEMORY_SLACK, DESCRIPTOR_SLACK = 1.1, 2 * CALLERS
"""A factor, and a number: after a stall, each caller may leave pooled connections to the upstream and the issuer."""

REQUIRED = [
    *(f"{api}: right" for api in APIS + MCP_APIS),
    *(f"flaky: {fault}" for fault in FAULTS),
    *(f"{api}: write lost" for api in MORTAL_APIS),
    "exchanged: issuer away",
    "outages: MCP server",
]
"""A run that saw none of one of these has proved nothing about it."""


def description(edition: int = 0) -> Json:
    parameters = [{"in": "path", "name": name, "required": True} for name in ("conduct", "value")]
    parameters.append({"in": "header", "name": "X-Caller"})
    body = {"content": {"application/json": {"schema": {"type": "object"}}}}
    echo = {"get": {"operationId": "read"}, "post": {"operationId": "write", "requestBody": body}}
    # New names each time, so that anything which is kept by a tool's name shows as growth.
    others = {
        f"/{n}": {"get": {"operationId": f"edition_{edition}_{n}"}, "parameters": parameters[2:]} for n in range(9)
    }
    return {"openapi": "3.1.0", "paths": {"/{conduct}/{value}": echo | {"parameters": parameters}, **others}}


class Soak:
    def __init__(self, gateway: Gateway, valkey: Valkey, mcp: McpServers) -> None:
        self.mcp = mcp
        self.gateway, self.valkey, self.upstream, self.issuer = gateway, valkey, Echo(), Issuer()
        self.admin = f"127.0.0.1:{free_port()}"
        self.keys = {f"key{n}": f"ak_{secrets.token_urlsafe(32)}" for n in range(CALLERS // 4)}
        tokens = {f"user{n}": self.issuer.token_for(f"user{n}", SCOPES) for n in range(CALLERS - len(self.keys))}
        self.credentials = {name: gateway.secret(secret) for name, secret in (self.keys | tokens).items()}
        self.files = self.configuration()
        self.issuer_back_at = self.ends_at = 0.0
        self.seen: Counter[str] = Counter()
        self.faults: list[str] = []
        self.readings: list[tuple[float, int]] = []

    def configuration(self) -> dict[str, str]:
        issuer = self.issuer.url
        settings = f'admin_listen = "{self.admin}"\nstore.redis = "{self.valkey.url}"\n{QUOTA}'
        settings += f'[[access.issuers]]\nissuer = "{issuer}"\njwks_url = "{issuer}/keys"\naudiences = ["toolgate"]\n'
        for name, key in self.keys.items():
            digest = hashlib.sha256(key.encode()).hexdigest()
            settings += f'[[access.keys]]\nid = "{name}"\nsha256 = "{digest}"\nscopes = {SCOPES}\n'
        files = {"gateway.toml": settings}
        for api in APIS:
            files[f"{api}.json"] = json.dumps(description())
            files[f"{api}.toml"] = (
                f'spec = "{api}.json"\nbase_url = "{self.upstream.url}/{api}"\nexpose = "write"\n'
                'bind.X-Caller = { claim = "subject" }\n'
            )
        client = f'client_id = "toolgate", client_secret = {self.gateway.secret_reference("soak-client-secret")}'
        files["exchanged.toml"] += f'auth = {{ type = "token_exchange", token_url = "{issuer}/token", {client} }}\n'
        files["flaky.toml"] += 'timeout = "300ms"\n'
        return files | {f"{api}.toml": self.mcp.configuration(api) for api in MCP_APIS}

    async def run(self, seconds: float) -> None:
        async with AsyncExitStack() as servers:
            for server in (self.upstream, self.issuer, *self.mcp.over_http.values()):
                await server.start()
                servers.callback(server.stop)
            self.gateway.write(self.files)
            await asyncio.to_thread(self.gateway.start)
            client = await self.client("key0")
            for api in MCP_APIS:
                await until(f"the tools of {api}", is_callable(client, f"{api}_read"))
            self.ends_at = time.monotonic() + seconds
            async with asyncio.timeout(seconds + PATIENCE), asyncio.TaskGroup() as tasks:
                for caller in self.credentials:
                    tasks.create_task(self.call(caller))
                for work in (self.edit, self.vanish, self.lose_the_issuer, self.lose_valkey, self.take_readings):
                    tasks.create_task(work())
                for caller, api in product(MCP_CALLERS, MCP_APIS):
                    tasks.create_task(self.call_mcp(caller, api))
                tasks.create_task(self.lose_the_mcp_server())
                tasks.create_task(self.replace_sessions())
            await self.wind_down()

    async def every(self, seconds: float) -> AsyncIterator[int]:
        """Counts until the run ends. A turn that is late is not made up for."""
        for n in count(1):
            if (began := time.monotonic()) >= self.ends_at:
                return
            yield n
            await asyncio.sleep(began + seconds - time.monotonic())

    async def client(self, caller: str, revision: str = STATELESS) -> Client:
        headers = {"Authorization": f"Bearer {self.credentials[caller]}"}
        return await asyncio.to_thread(Client, self.gateway.url("/mcp"), revision, headers)

    async def connect(self) -> tuple[StreamReader, StreamWriter]:
        return await asyncio.open_connection("127.0.0.1", self.gateway.port)

    async def call(self, caller: str) -> None:
        client = await self.client(caller, HANDSHAKE if caller[-1] in "02468" else STATELESS)
        apis = [api for api in APIS if api != "exchanged" or caller not in self.keys]
        reader, writer = await self.connect()
        with closing(writer):
            async for n in self.every(CALLERS / CALLS_A_SECOND):
                api, value, began = random.choice(apis), secrets.token_hex(8), time.monotonic()
                conduct = random.choice(FAULTS) if api == "flaky" and random.random() < 0.25 else "well"
                body = random.choice([None, {"copies": [value] * random.randrange(400)}])
                arguments = {"conduct": conduct, "value": value} | ({"body": body} if body else {})
                params = {"name": f"{api}_{'write' if body else 'read'}", "arguments": arguments}
                # Every caller counts from 1, so ids collide as they would between real clients.
                writer.write(as_bytes(client.url, *client.request("tools/call", params, n)))
                answer = json.loads((await read_message(reader)).body)
                owner = caller if api == "exchanged" else ""
                expected = {"api": api, "value": value, "caller": caller, "token_of": owner, "body": body}
                if answer.get("id") == n and (verdict := self.judge(answer, expected, conduct, began)):
                    self.seen[f"{api}: {verdict}"] += 1
                else:
                    self.faults.append(f"{caller} called {params['name']} ({conduct}, {value}), and got {answer}")

    def judge(self, answer: Json, expected: Json, conduct: str, began: float) -> str | None:
        """What became of a call, or None if that must not happen."""
        if "result" not in answer:
            return None
        if not answer["result"].get("isError"):
            # A write whose head said that it was accepted is a success, even if the rest of its reply never comes.
            if "Only its reply is lost" in answer["result"]["content"][0]["text"]:
                return conduct if conduct == "truncated" and expected["body"] else None
            return "right" if conduct in ("well", "late") and body_of(answer["result"]) == expected else None
        code = failure_of(answer["result"])["code"]
        if expected["api"] == "flaky" and code in FLAKY_CODES:
            return conduct if conduct in FAULTS else "failed among faults"
        if expected["api"] == "exchanged" and code == "TOKEN_EXCHANGE_FAILED" and began < self.issuer_back_at + 1:
            return "issuer away"
        return None

    async def call_mcp(self, caller: str, api: str) -> None:
        client = await self.client(caller, HANDSHAKE if caller.endswith("0") else STATELESS)
        reader, writer = await self.connect()
        with closing(writer):
            async for n in self.every(len(MCP_CALLERS) * len(MCP_APIS) / MCP_CALLS_A_SECOND):
                tool = random.choice(["read", "write"])
                conduct = "die" if is_turn_to_kill(caller, api, n) else "well"
                # The first caller kills with writes, so that each server loses one however short the run is.
                if conduct == "die" and caller == MCP_CALLERS[0]:
                    tool = "write"
                params = {"name": f"{api}_{tool}", "arguments": {"conduct": conduct, "value": secrets.token_hex(8)}}
                writer.write(as_bytes(client.url, *client.request("tools/call", params, n)))
                answer = json.loads((await read_message(reader)).body)
                is_result = answer.get("id") == n and "result" in answer
                if is_result and (verdict := self.mcp.judge(caller, params, answer["result"])):
                    self.seen[f"{api}: {verdict}"] += 1
                else:
                    self.faults.append(f"{caller} called {params}, and got {answer}")

    async def vanish(self) -> None:
        client = await self.client("key0")
        wishes = {"notifications": {"toolsListChanged": True}}
        call = {"name": "steady_read", "arguments": {"conduct": "hang", "value": "0"}}
        listen = as_bytes(client.url, *client.request("subscriptions/listen", wishes))
        hung = as_bytes(client.url, *client.request("tools/call", call))
        ways = {"mid-headers": hung[:40], "mid-body": hung[:-20], "mid-call": hung, "mid-stream": listen}
        async for _ in self.every(0.05):
            (way, sent), (reader, writer) = random.choice(list(ways.items())), await self.connect()
            writer.write(sent)
            await (reader.readuntil(b"acknowledged") if sent is listen else asyncio.sleep(0.02))
            random.choice([reset, StreamWriter.close])(writer)
            self.seen[f"clients gone {way}"] += 1

    async def edit(self) -> None:
        """Each good edit must be served before the next is made."""
        client = await self.client("key0")
        edited = ["edited.json", "edited.toml", "gateway.toml"]
        async for n in self.every(1):
            if n % 3 == 0:
                name = edited[n // 3 % len(edited)]
                self.gateway.write({name: self.files[name] + "\n[broken"})
                self.seen["edits: broken"] += 1
            else:
                self.files["edited.json"] = json.dumps(description(n))
                self.gateway.write({name: self.files[name] for name in edited})
                await until(f"edition {n}", is_callable(client, f"edited_edition_{n}_0"))
                self.seen["edits: served"] += 1

    async def lose_the_issuer(self) -> None:
        async for _ in self.every(OUTAGE_SECONDS * 3):
            # Until it has the issuer's keys, the gateway rightly refuses every token.
            while not self.seen["exchanged: right"]:
                await asyncio.sleep(0.1)
            await asyncio.sleep(OUTAGE_SECONDS)
            self.issuer_back_at = math.inf
            self.issuer.stop()
            await asyncio.sleep(OUTAGE_SECONDS)
            await self.issuer.start()
            self.issuer_back_at = time.monotonic()
            self.seen["outages: issuer"] += 1

    async def lose_valkey(self) -> None:
        async for n in self.every(OUTAGE_SECONDS * 3 + 1):
            await self.until_store_is(1)
            await asyncio.sleep(1)
            if n % 2:
                self.valkey.kill()
                await asyncio.gather(self.until_store_is(0), asyncio.sleep(OUTAGE_SECONDS))
                await asyncio.to_thread(self.valkey.start)
            else:
                with self.valkey.frozen():
                    await asyncio.sleep(OUTAGE_SECONDS)
            await self.until_store_is(1)
            self.seen[f"outages: Valkey {'killed' if n % 2 else 'frozen'}"] += 1

    async def lose_the_mcp_server(self) -> None:
        """It is away for a while, or is back so soon that only its sessions are gone."""
        server = self.mcp.over_http["remote"]
        async for n in self.every(OUTAGE_SECONDS):
            if n == 1:
                continue
            server.stop()
            if n % 5 == 3:
                await asyncio.sleep(1)
            await server.start()
            self.seen["outages: MCP server"] += 1

    async def replace_sessions(self) -> None:
        async for n in self.every(2):
            api = MCP_APIS[n % len(MCP_APIS)]
            self.gateway.write({f"{api}.toml": self.mcp.configuration(api, edition=1 + n // len(MCP_APIS))})
            self.seen["edits: MCP server"] += 1

    async def wind_down(self) -> None:
        """Every MCP server must answer again. Then callers' sessions must expire, and the rest end with the gateway."""
        assert self.gateway.process is not None
        pid = self.gateway.process.pid
        servers = self.mcp.over_http.values()
        for caller, api in product(MCP_CALLERS, MCP_APIS):
            await self.expect(f"{api} to answer {caller} again", answers(await self.client(caller), f"{api}_read"))

        # The gateway keeps one session of its own with each server. Each child has one straggler.
        await self.expect("idle sessions to end", lambda: all(len(server.sessions) <= 1 for server in servers))
        await self.expect("idle supervisors to end", lambda: len(children_of(pid)) <= len(CHILD_APIS))
        await self.expect("idle children to end", lambda: len(self.mcp.processes()) <= 2 * len(CHILD_APIS))

        # Calls open sessions again, so that the stop has some to end.
        for api in MCP_APIS:
            await self.expect(f"{api} to answer after a rest", answers(await self.client("key0"), f"{api}_read"))
        supervisors = [Path("/proc", child) for child in children_of(pid)]
        await asyncio.to_thread(self.gateway.stop)
        await self.expect("all sessions to end", lambda: not any(server.sessions for server in servers))
        await self.expect("all supervisors to end", lambda: not any(path.exists() for path in supervisors))
        await self.expect("all children to end", lambda: not self.mcp.processes())

    async def expect(self, what: str, holds: Callable[[], bool]) -> None:
        """After one fault nothing more is waited for, since the run has failed already."""
        if self.faults:
            return
        try:
            await until(what, holds)
        except TimeoutError as error:
            self.faults.append(str(error))

    async def until_store_is(self, up: int) -> None:
        line = f"toolgate_shared_store_up {up}"
        await until(line, lambda: line.encode() in fetch(f"http://{self.admin}/metrics").body)

    async def take_readings(self) -> None:
        process = self.gateway.process
        assert process is not None
        async for _ in self.every(0.5):
            self.readings.append((memory_mb(process, "VmRSS"), len(list(Path(f"/proc/{process.pid}/fd").iterdir()))))

    def report(self) -> list[str]:
        """Prints the figures, and returns all that went wrong."""
        for name, number in sorted(self.seen.items()):
            print_row(name, f"{number:,}")
        print_row("wrong answers and failures", str(len(self.faults)))
        size = len(self.readings) // 4
        quarters = [self.readings[n * size : (n + 1) * size] for n in range(4)]
        memory, descriptors = ([median(reading[n] for reading in quarter) for quarter in quarters] for n in range(2))
        print_row("memory, by quarter", *(f"{mb:.1f} MB" for mb in memory))
        print_row("descriptors, by quarter", *(f"{number:.0f}" for number in descriptors))
        problems = [fault[:600] for fault in self.faults[:10]]
        problems += self.mcp.wrong_writes()[:10]
        problems += [f"never seen: {name}" for name in REQUIRED if not self.seen[name]]
        if memory[3] > memory[1] * MEMORY_SLACK:
            problems.append("memory grew")
        if descriptors[3] > descriptors[1] + DESCRIPTOR_SLACK:
            problems.append("descriptors grew")
        return problems


def is_callable(client: Client, tool: str) -> Callable[[], bool]:
    """The argument is wrong, so a tool that exists answers without its upstream."""
    return lambda: "result" in client.send("tools/call", {"name": tool, "arguments": {"wrong": 1}}).json()


def is_turn_to_kill(caller: str, api: str, call_number: int) -> bool:
    """The callers take turns at even intervals, and the first caller's turn comes at its second call."""
    if api == HEALTHY_API:
        return False
    period = CALLS_BETWEEN_DEATHS[api]
    return call_number % period == 2 + MCP_CALLERS.index(caller) * period // len(MCP_CALLERS)


def answers(client: Client, tool: str) -> Callable[[], bool]:
    return lambda: not client.call(tool, {"conduct": "well", "value": "0"}).get("isError")


async def until(what: str, holds: Callable[[], bool]) -> None:
    await asyncio.to_thread(wait_for, what, holds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=int, default=600, help="how long it runs, 15 at the least (%(default)s)")
    if (seconds := parser.parse_args().seconds) < 15:
        parser.error("--seconds must be 15 or more, or some faults would not happen")
    with scratch() as root, Valkey(root) as valkey, quiet_gateway() as gateway:
        gateway.env["TOOLGATE_LOG"] = "info"
        soak = Soak(gateway, valkey, McpServers(root))
        asyncio.run(soak.run(seconds))
        problems = soak.report()
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
