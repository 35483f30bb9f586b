"""MCP clients of either era that hear all that comes during a request, and can answer, cancel and subscribe."""

import json
import socket
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from itertools import count
from queue import Queue
from threading import Thread
from typing import Self
from urllib.parse import urlsplit

from rig.client import STATELESS, Json
from rig.process import PATIENCE
from rig.web import fetch

META = "io.modelcontextprotocol/"
EVERY_ABILITY: Json = {"elicitation": {"form": {}, "url": {}}, "sampling": {}}
INFO = {"name": "rig", "version": "0"}
_REQUEST_IDS = count(1)


class Stream:
    """The messages that one request brings. `None` stands for the end of its HTTP reply."""

    def __init__(self, request_id: int = 0) -> None:
        self.id = request_id
        self.inbox: Queue[Json | None] = Queue()
        self.notifications: list[Json] = []
        self.hang_up: Callable[[], None] = lambda: None

    def until(self, is_wanted: Callable[[Json], bool]) -> Json:
        """The next message that is wanted. The notifications before it are kept."""
        while message := self.inbox.get(timeout=PATIENCE):
            if is_wanted(message):
                return message
            if "id" in message:
                raise AssertionError(f"this was not expected: {message}")
            self.notifications.append(message)
        raise AssertionError(f"the stream ended after {self.notifications}")

    def question_or_response(self) -> Json:
        return self.until(lambda message: "id" in message)

    def response(self) -> Json:
        return self.until(lambda message: "method" not in message)

    def result(self) -> Json:
        return result_in(self.response())

    def notification(self, name: str) -> Json:
        """The params of the next such notification."""
        return dict(self.until(lambda message: message.get("method") == f"notifications/{name}").get("params", {}))

    def heard(self, name: str) -> list[Json]:
        return [message["params"] for message in self.notifications if message["method"] == f"notifications/{name}"]


def result_in(response: Json) -> Json:
    if "result" not in response:
        raise AssertionError(f"the request failed: {response}")
    return dict(response["result"])


class ListeningClient(ABC):
    def __init__(self, revision: str, abilities: Json) -> None:
        self.revision = revision
        self.is_modern = revision == STATELESS
        self.meta: Json = {}
        if self.is_modern:
            self.meta[f"{META}protocolVersion"] = revision
            self.meta[f"{META}clientCapabilities"] = abilities
            self.meta[f"{META}clientInfo"] = INFO
        else:
            self.begin(
                "initialize", {"protocolVersion": revision, "capabilities": abilities, "clientInfo": INFO}
            ).result()
            self.post({"method": "notifications/initialized"})

    @abstractmethod
    def post(self, message: Json) -> int:
        """Sends a notification or an answer, and returns the HTTP status, or 202 where there is none."""

    @abstractmethod
    def _send(self, request: Json, stream: Stream) -> None: ...

    @abstractmethod
    def _open_shared_stream(self) -> Stream: ...

    def begin(self, method: str, params: Json) -> Stream:
        stream = Stream(next(_REQUEST_IDS))
        params = params | {"_meta": self.meta | params.get("_meta", {})}
        self._send({"jsonrpc": "2.0", "id": stream.id, "method": method, "params": params}, stream)
        return stream

    def complete(self, method: str, params: Json, answer: Callable[[Json], Json]) -> Json:
        """Answers each question as its era demands, and returns the last result."""
        stream = self.begin(method, params)
        while True:
            message = stream.question_or_response()
            if "method" in message:
                self.post({"id": message["id"], "result": answer(message)})
                continue
            result = result_in(message)
            if result.get("resultType") != "input_required":
                return result
            answers = {key: answer(question) for key, question in result["inputRequests"].items()}
            stream = self.begin(method, params | {"inputResponses": answers, "requestState": result["requestState"]})

    def cancel(self, stream: Stream) -> None:
        self.post({"method": "notifications/cancelled", "params": {"requestId": stream.id}})

    def set_log_level(self, level: str) -> None:
        if self.is_modern:
            self.meta[f"{META}logLevel"] = level
        else:
            self.begin("logging/setLevel", {"level": level}).result()

    def listen(self, uris: Sequence[str] = ()) -> Stream:
        """Returns once changes of the lists, and of these resources, will be heard."""
        if self.is_modern:
            wanted: Json = {f"{name}ListChanged": True for name in ("tools", "prompts", "resources")}
            stream = self.begin("subscriptions/listen", {"notifications": wanted | {"resourceSubscriptions": uris}})
            stream.notification("subscriptions/acknowledged")
            return stream
        stream = self._open_shared_stream()
        for uri in uris:
            self.begin("resources/subscribe", {"uri": uri}).result()
        return stream


class HttpClient(ListeningClient):
    def __init__(
        self, url: str, revision: str, headers: Mapping[str, str] | None = None, abilities: Json = EVERY_ABILITY
    ) -> None:
        self.url = url
        self.headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        self.headers |= headers or {}
        super().__init__(revision, abilities)
        self.headers["MCP-Protocol-Version"] = revision

    def post(self, message: Json) -> int:
        return fetch(self.url, self.headers, json.dumps({"jsonrpc": "2.0", **message})).status

    def cancel(self, stream: Stream) -> None:
        if self.is_modern:
            stream.hang_up()
        else:
            super().cancel(stream)

    def _send(self, request: Json, stream: Stream) -> None:
        headers = dict(self.headers)
        if self.is_modern:
            headers["Mcp-Method"] = request["method"]
            if name := request["params"].get("name") or request["params"].get("uri"):
                headers["Mcp-Name"] = name
        self._exchange("POST", headers, json.dumps(request), stream)

    def _open_shared_stream(self) -> Stream:
        stream = Stream()
        self._exchange("GET", self.headers, None, stream).get(timeout=PATIENCE)
        return stream

    def _exchange(self, verb: str, headers: Mapping[str, str], body: str | None, stream: Stream) -> Queue[int]:
        """Reads the reply in the background. The queue gets its status."""
        address = urlsplit(self.url)
        connection = HTTPConnection(address.netloc, timeout=PATIENCE)
        connection.request(verb, address.path, body, headers)
        open_socket = connection.sock
        stream.hang_up = lambda: open_socket.shutdown(socket.SHUT_RDWR)
        status: Queue[int] = Queue()

        def read() -> None:
            with closing(connection), suppress(OSError, HTTPException):
                reply = connection.getresponse()
                status.put(reply.status)
                if session := reply.headers["Mcp-Session-Id"]:
                    self.headers["Mcp-Session-Id"] = session
                if reply.headers.get_content_type() == "application/json":
                    stream.inbox.put(json.load(reply))
                for line in reply:
                    if line.startswith(b"data:") and line[5:].strip():
                        stream.inbox.put(json.loads(line[5:]))
            stream.inbox.put(None)

        Thread(target=read, daemon=True).start()
        return status


class StdioClient(ListeningClient):
    """Has one request in flight at a time, so all that comes belongs to the latest."""

    def __init__(self, command: Sequence[str], revision: str, abilities: Json = EVERY_ABILITY) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._inbox: Queue[Json | None] = Queue()
        Thread(target=self._read, daemon=True).start()
        super().__init__(revision, abilities)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def post(self, message: Json) -> int:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()
        return 202

    def _send(self, request: Json, stream: Stream) -> None:
        stream.inbox = self._inbox
        self.post(request)

    def _open_shared_stream(self) -> Stream:
        stream = Stream()
        stream.inbox = self._inbox
        return stream

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self._inbox.put(json.loads(line))
        self._inbox.put(None)
