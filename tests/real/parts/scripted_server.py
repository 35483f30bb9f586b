"""An MCP server of either era that does what a test tells it to, however wrong. `scripted.py` runs it.

    python scripted_server.py DIRECTORY modern|legacy stdio|http|sse [PORT]

Each tool takes `steps`, such as `[["progress", 1], ["wait", "gate"]]`; `Work` has a method for each. In DIRECTORY,
`script.json` says what is listed and which steps come `before` a method, each line that is added to `announcements`
is sent to whoever listens, and `journal` gets a line for all that the server receives.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from threading import Lock, Thread
from typing import Any

Json = dict[str, Any]

DIRECTORY = Path(sys.argv[1])
IS_MODERN = sys.argv[2] == "modern"
TRANSPORT = sys.argv[3]
META = "io.modelcontextprotocol/"
POLL_INTERVAL = 0.02
LIFETIME = 600
"""Seconds after which the server, and all that it starts, ends even if a test has failed to end it."""

CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "logging": {},
}
INFO = {"name": "scripted", "version": "1"}
SCHEMA = {"type": "object", "properties": {"steps": {"type": "array"}, "tag": {"type": "string"}}}


def script() -> Json:
    return dict(json.loads((DIRECTORY / "script.json").read_text()))


def record(event: str, **details: object) -> None:
    line = json.dumps({"event": event, "pid": os.getpid(), "at": time.time(), **details})
    with (DIRECTORY / "journal").open("ab", buffering=0) as journal:
        journal.write(f"{line}\n".encode())


def in_background(work: Callable[..., object], *arguments: object) -> None:
    Thread(target=work, args=arguments, daemon=True).start()


class Output:
    """Where messages go: stdout, or an event stream."""

    def __init__(self, write: Callable[[bytes], object], is_closed: Callable[[], bool] = lambda: False) -> None:
        self.write = write
        self.is_closed = is_closed
        self.lock = Lock()

    def frame(self, line: str) -> bytes:
        text = f"{line}\n" if TRANSPORT == "stdio" else f"data: {line}\n\n"
        # Half of a surrogate pair stands for a byte that is not UTF-8.
        return text.encode(errors="surrogateescape")

    def send_bytes(self, data: bytes) -> None:
        with self.lock:
            self.write(data)

    def send(self, **message: object) -> None:
        self.send_bytes(self.frame(json.dumps({"jsonrpc": "2.0", **message})))


class Session:
    def __init__(self, stream: Output | None = None) -> None:
        self.id = uuid.uuid4().hex
        self.stream = stream
        self.answers: dict[str, Queue[Json]] = {}
        self.cancelled: set[object] = set()
        self.subscriptions: set[str] = set()

    def receive(self, message: Json, output: Output) -> None:
        """Deals with a message, and returns once it has sent the response to a request."""
        if "method" not in message:
            if waiting := self.answers.get(message["id"]):
                record("answer", session=self.id, message=message)
                waiting.put(message)
            return
        record(message["method"], session=self.id, params=message.get("params", {}))
        if "id" in message:
            with suppress(OSError):
                Work(self, message, output).respond()
        elif message["method"] == "notifications/cancelled":
            self.cancelled.add(message["params"]["requestId"])


SESSIONS: dict[str, Session] = {}
LISTENERS: set["Work"] = set()


class Ended(Exception):
    """Ends a request early, with these members of its response or else without one."""

    def __init__(self, **response: object) -> None:
        self.response = response


class Work:
    """One request."""

    def __init__(self, session: Session, request: Json, output: Output) -> None:
        self.session = session
        self.output = output
        self.id = request["id"]
        self.method: str = request["method"]
        self.params: Json = request.get("params", {})
        self.tag = self.params.get("arguments", {}).get("tag")
        self.position = 0
        self.said: list[object] = []

    def respond(self) -> None:
        try:
            self.run(script()["before"].get(self.method, []))
            result = self.result()
            if IS_MODERN:
                result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            self.output.send(id=self.id, result=result)
        except Ended as ended:
            if ended.response:
                self.output.send(id=self.id, **ended.response)

    def result(self) -> Json:
        match self.method:
            case "server/discover" if IS_MODERN:
                meta = {f"{META}serverInfo": INFO}
                return {"supportedVersions": ["2026-07-28"], "capabilities": CAPABILITIES, "_meta": meta}
            case "initialize" if not IS_MODERN:
                return {"protocolVersion": "2025-11-25", "capabilities": CAPABILITIES, "serverInfo": INFO}
            case "tools/list":
                return self.page_of_tools()
            case "prompts/list":
                return {"prompts": [{"name": name} for name in script()["prompts"]]}
            case "resources/list":
                return {"resources": [{"name": uri, "uri": uri} for uri in script()["resources"]]}
            case "resources/templates/list":
                return {"resourceTemplates": []}
            case "tools/call":
                return {"content": [{"type": "text", "text": self.report(self.params["arguments"].get("steps", []))}]}
            case "prompts/get":
                text = self.report(script()["prompts"][self.params["name"]])
                return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
            case "resources/read":
                uri = self.params["uri"]
                return {"contents": [{"uri": uri, "text": self.report(script()["resources"][uri])}]}
            case "subscriptions/listen" if IS_MODERN:
                self.listen()
            case "resources/subscribe" if not IS_MODERN:
                self.session.subscriptions.add(self.params["uri"])
                return {}
            case "resources/unsubscribe" if not IS_MODERN:
                self.session.subscriptions.discard(self.params["uri"])
                record("unsubscribed", uri=self.params["uri"])
                return {}
            case "logging/setLevel" | "ping" if not IS_MODERN:
                return {}
        raise Ended(error={"code": -32601, "message": "Method not found"})

    def page_of_tools(self) -> Json:
        settings = script()
        number = int(self.params.get("cursor", 0))
        tools = []
        for name in settings["tools"]:
            tool = {"name": f"{name}_{number}" if number else name, "description": settings["description"]}
            tools.append(tool | {"inputSchema": SCHEMA, "annotations": {"readOnlyHint": name == "look"}})
        if number + 1 < settings["pages"]:
            return {"tools": tools, "nextCursor": str(number + 1)}
        return {"tools": tools}

    def listen(self) -> None:
        wanted = self.params["notifications"]
        params = {"notifications": wanted, "_meta": {f"{META}subscriptionId": self.id}}
        LISTENERS.add(self)
        try:
            self.output.send(method="notifications/subscriptions/acknowledged", params=params)
            record("listening", wanted=wanted)
            self.wait_until(lambda: False)
        finally:
            LISTENERS.remove(self)
            for uri in wanted.get("resourceSubscriptions", []):
                record("unsubscribed", uri=uri)

    def report(self, steps: list[list[Any]]) -> str:
        if state := self.params.get("requestState"):
            self.position, self.said = json.loads(state)
        self.run(steps, self.position)
        return json.dumps({"pid": os.getpid(), "session": self.session.id, "said": self.said})

    def run(self, steps: list[list[Any]], first: int = 0) -> None:
        for position in range(first, len(steps)):
            self.position = position
            name, *arguments = steps[position]
            getattr(self, f"step_{name}")(*arguments)

    def wait_until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            # Only since 2026-07-28 does a closed stream cancel a request.
            if self.id in self.session.cancelled or (IS_MODERN and self.output.is_closed()):
                record("cancelled", tag=self.tag)
                raise Ended
            time.sleep(POLL_INTERVAL)

    def step_note(self) -> None:
        record("noted", tag=self.tag)

    def step_wait(self, gate: str) -> None:
        record("waiting", tag=self.tag)
        self.wait_until((DIRECTORY / f"{gate}.open").exists)

    def step_exit(self, status: int) -> None:
        os._exit(status)

    def step_environment(self) -> None:
        # Python adds to its own variables, so these are read as the process was given them.
        variables = Path("/proc/self/environ").read_text().split("\0")[:-1]
        self.said.append({"variables": dict(pair.split("=", 1) for pair in variables), "cwd": str(Path.cwd())})

    def step_stderr(self, text: str, repeats: int = 1) -> None:
        print(text.format_map(os.environ) * repeats, end="", file=sys.stderr, flush=True)

    def step_fail(self, text: str) -> None:
        raise Ended(error={"code": -32603, "message": text.format_map(os.environ)})

    def step_progress(self, progress: int, text: str = "working") -> None:
        if (token := self.params.get("_meta", {}).get("progressToken")) is not None:
            params = {"progressToken": token, "progress": progress, "message": text.format_map(os.environ)}
            self.output.send(method="notifications/progress", params=params)

    def step_log(self, level: str, text: str) -> None:
        self.output.send(method="notifications/message", params={"level": level, "data": text.format_map(os.environ)})

    def step_ask(self, questions: dict[str, Json]) -> None:
        """Asks all the questions before it waits for any answer."""
        if IS_MODERN:
            answers = self.params.pop("inputResponses", {})
            if answers.keys() != questions.keys():
                state = json.dumps([self.position, self.said])
                raise Ended(result={"resultType": "input_required", "inputRequests": questions, "requestState": state})
            self.said.append(answers)
            return
        queues: dict[str, Queue[Json]] = {}
        for key, question in questions.items():
            question_id = uuid.uuid4().hex
            queues[key] = self.session.answers[question_id] = Queue()
            self.output.send(id=question_id, **question)
        self.wait_until(lambda: not any(queue.empty() for queue in queues.values()))
        responses = {key: queue.get() for key, queue in queues.items()}
        self.said.append({key: response.get("result") or response["error"] for key, response in responses.items()})

    def step_line(self, text: str, repeats: int = 1) -> None:
        """Sends one line, which holds `text` as often as `repeats` says. `$ID` is the request's id."""
        self.output.send_bytes(self.output.frame(text.replace("$ID", json.dumps(self.id)) * repeats))

    def step_flood(self, text: str, lines: int) -> None:
        line = self.output.frame(text.replace("$ID", json.dumps(self.id)))
        record("flooding", tag=self.tag)
        for _ in range(lines):
            self.output.send_bytes(line)

    def step_endless_line(self) -> None:
        # The lock is kept, so that no other message ends the line.
        with self.output.lock:
            self.output.write(self.output.frame('{"text":"').rstrip())
            while True:
                self.output.write(b"x" * 65536)

    def step_start_descendants(self) -> None:
        """Starts processes that ignore SIGTERM: a plain one, one in a session of its own, and one whose parent ends."""
        sleep = f"trap '' TERM; exec sleep {LIFETIME}"
        self.said.append(subprocess.Popen(["sh", "-c", sleep]).pid)
        self.said.append(subprocess.Popen(["sh", "-c", sleep], start_new_session=True).pid)
        daemon = f"({sleep}) >/dev/null & echo $!"
        self.said.append(int(subprocess.check_output(["sh", "-c", daemon], start_new_session=True)))


def announce(method: str, params: Json) -> None:
    uri = params.get("uri")
    for session in list(SESSIONS.values()):
        if not IS_MODERN and session.stream and (uri is None or uri in session.subscriptions):
            with suppress(OSError, ValueError):
                session.stream.send(method=method, params=params)
    for listener in list(LISTENERS):
        wanted = listener.params["notifications"]
        if uri in wanted.get("resourceSubscriptions", []) if uri else wanted.get(f"{method.split('/')[1]}ListChanged"):
            with suppress(OSError, ValueError):
                listener.output.send(method=method, params=params | {"_meta": {f"{META}subscriptionId": listener.id}})


def follow_announcements(offset: int) -> None:
    with (DIRECTORY / "announcements").open() as announcements:
        announcements.seek(offset)
        while True:
            if line := announcements.readline():
                announce(**json.loads(line))
            else:
                time.sleep(POLL_INTERVAL)


def serve_stdio() -> None:
    def write(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    is_stubborn = script()["is_stubborn"]
    if is_stubborn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    output = Output(write)
    session = Session(output)
    SESSIONS[session.id] = session
    Work(session, {"id": 0, "method": "start"}, output).run(script()["before"].get("start", []))
    for line in sys.stdin:
        in_background(session.receive, json.loads(line), output)
    if is_stubborn:
        time.sleep(LIFETIME)
    os._exit(0)


class Handler(BaseHTTPRequestHandler):
    has_head = False

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.session: Session | None
        if TRANSPORT == "sse":
            self.session = SESSIONS.get(self.path.removeprefix("/messages/"))
        elif IS_MODERN or message.get("method") == "initialize":
            self.session = Session()
            if not IS_MODERN:
                SESSIONS[self.session.id] = self.session
        else:
            self.session = SESSIONS.get(self.headers.get("Mcp-Session-Id", ""))
        if not self.session:
            self.send_status(404 if "Mcp-Session-Id" in self.headers or TRANSPORT == "sse" else 400)
        elif TRANSPORT == "sse" and self.session.stream:
            in_background(self.session.receive, message, self.session.stream)
            self.send_status(202)
        else:
            self.session.receive(message, Output(self.write_to_stream, self.is_closed))
            if not self.has_head:
                self.send_status(202)

    def do_GET(self) -> None:
        stream = Output(self.write_to_stream, self.is_closed)
        if TRANSPORT == "sse":
            self.session = Session(stream)
            SESSIONS[self.session.id] = self.session
            stream.send_bytes(f"event: endpoint\ndata: /messages/{self.session.id}\n\n".encode())
        elif session := SESSIONS.get(self.headers.get("Mcp-Session-Id", "")):
            self.session = session
            session.stream = stream
            stream.send_bytes(b": open\n\n")
        else:
            self.send_status(404)
            return
        record("listening", session=self.session.id)
        select.select([self.connection], [], [])

    def do_DELETE(self) -> None:
        session = SESSIONS.pop(self.headers.get("Mcp-Session-Id", ""), None)
        self.send_status(200 if session else 404)

    def send_status(self, status: int) -> None:
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    def write_to_stream(self, data: bytes) -> None:
        if not self.has_head:
            self.has_head = True
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            if self.session and not IS_MODERN and TRANSPORT == "http":
                self.send_header("Mcp-Session-Id", self.session.id)
            self.end_headers()
        self.wfile.write(data)

    def is_closed(self) -> bool:
        return bool(select.select([self.connection], [], [], 0)[0])

    def log_message(self, format: str, *args: Any) -> None:
        """The journal is the record."""


def main() -> None:
    signal.alarm(LIFETIME)
    in_background(follow_announcements, (DIRECTORY / "announcements").stat().st_size)
    record("started", parent=os.getppid())
    if TRANSPORT == "stdio":
        serve_stdio()
    else:
        ThreadingHTTPServer.request_queue_size = 1024
        ThreadingHTTPServer(("127.0.0.1", int(sys.argv[4])), Handler).serve_forever()


if __name__ == "__main__":
    main()
