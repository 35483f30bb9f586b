"""The soak's servers: an upstream that misbehaves on request, and an issuer that can go away."""

import asyncio
import json
import secrets
import socket
import struct
import time
from asyncio import StreamReader, StreamWriter
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qs

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

FAULTS = ["hang", "late", "reset", "garbage", "truncated"]
LATE_SECONDS = 0.6


@dataclass(frozen=True)
class Message:
    """An HTTP/1.1 request or response."""

    start: list[str]
    headers: dict[str, str]
    body: bytes


async def read_message(reader: StreamReader) -> Message:
    start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
    return Message(start.split(), headers, await reader.readexactly(int(headers.get("content-length", 0))))


def reset(writer: StreamWriter) -> None:
    """Ends a connection with an RST, as a crash would."""
    if not writer.is_closing():
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        writer.transport.abort()


def ok(content: object) -> bytes:
    body = json.dumps(content)
    return f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


class Server:
    def __init__(self) -> None:
        # Bound but not listening: while the server is away, connections are refused and nobody else gets its port.
        self._placeholder = socket.socket()
        self._placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._placeholder.bind(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._placeholder.getsockname()[1]}"
        self._connections: set[StreamWriter] = set()

    async def start(self) -> None:
        self._listener = await asyncio.start_server(self._serve, *self._placeholder.getsockname(), reuse_port=True)

    def stop(self) -> None:
        self._listener.close()
        for writer in self._connections:
            reset(writer)

    async def answer(self, request: Message, reader: StreamReader, writer: StreamWriter) -> None:
        raise NotImplementedError

    async def _serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        self._connections.add(writer)
        with suppress(OSError, EOFError, asyncio.CancelledError):
            while not writer.is_closing():
                await self.answer(await read_message(reader), reader, writer)
        self._connections.remove(writer)
        writer.close()


class Echo(Server):
    """Answers `/<api>/<conduct>/<value>` with what it saw. A conduct is one of FAULTS, or "well"."""

    async def answer(self, request: Message, reader: StreamReader, writer: StreamWriter) -> None:
        _, api, conduct, value = request.start[1].split("/")
        # The gateway would redact a whole token, so only its owner's name goes back.
        owner = request.headers.get("authorization", "").removeprefix("Bearer ").partition(".")[0]
        seen = {"api": api, "value": value, "caller": request.headers.get("x-caller"), "token_of": owner}
        reply = ok(seen | {"body": json.loads(request.body or "null")})
        match conduct:
            case "hang":
                await reader.read()
            case "late":
                await asyncio.sleep(LATE_SECONDS)
                writer.write(reply)
            case "reset":
                reset(writer)
            case "garbage":
                writer.write(b"\x00" + secrets.token_bytes(200))
            case "truncated":
                writer.write(reply[:-10])
                writer.close()
            case _:
                writer.write(reply)


class Issuer(Server):
    """Signs callers' tokens, and exchanges them for ones that last two seconds and begin with the caller's name."""

    def __init__(self) -> None:
        super().__init__()
        self._key = rsa.generate_private_key(65537, 2048)

    def token_for(self, subject: str, scopes: list[str]) -> str:
        claims = {"iss": self.url, "aud": "toolgate", "exp": int(time.time()) + 86_400, "scope": " ".join(scopes)}
        return jwt.encode(claims | {"sub": subject}, self._key, "RS256")

    async def answer(self, request: Message, reader: StreamReader, writer: StreamWriter) -> None:
        if request.start[1] == "/keys":
            writer.write(ok({"keys": [RSAAlgorithm.to_jwk(self._key.public_key(), True)]}))
        else:
            token = parse_qs(request.body.decode())["subject_token"][0]
            subject = jwt.decode(token, options={"verify_signature": False})["sub"]
            writer.write(ok({"access_token": f"{subject}.{secrets.token_hex()}", "expires_in": 2}))
