"""The soak's MCP server, which speaks the revision with a handshake. Run as a script, it serves stdio.

usage: soak_child.py LEDGER

Each write adds its value to the ledger, a file. A call whose conduct is "die" is carried out, and never answered.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
METHOD_NOT_FOUND = -32601
ARGUMENTS = {"type": "object", "properties": {name: {"type": "string"} for name in ("conduct", "value")}}


def respond(request: Json, session: str, ledger: Path) -> Json | None:
    """The response to a request, or None if the server is to die in place of giving one."""
    envelope = {"jsonrpc": "2.0", "id": request["id"]}
    match request["method"]:
        case "initialize":
            identity = {"name": "soak", "version": "1"}
            result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": identity}
            return envelope | {"result": result}
        case "tools/list":
            tools = [{"name": name, "inputSchema": ARGUMENTS} for name in ("read", "write")]
            return envelope | {"result": {"tools": tools}}
        case "tools/call":
            arguments = request["params"]["arguments"]
            if request["params"]["name"] == "write":
                with ledger.open("a") as file:
                    file.write(arguments["value"] + "\n")
            if arguments["conduct"] == "die":
                return None
            text = json.dumps({"value": arguments["value"], "served_in": session})
            return envelope | {"result": {"content": [{"type": "text", "text": text}]}}
    return envelope | {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}


def start_straggler(ledger: Path) -> None:
    """Starts a process that leaves the group, as a browser does. Unless it is ended, it lasts as long as the ledger."""
    if os.fork():
        return
    os.setsid()
    os.closerange(0, 3)
    while ledger.exists():
        time.sleep(1)
    os._exit(0)


def main() -> None:
    ledger = Path(sys.argv[1])
    start_straggler(ledger)
    session = os.urandom(8).hex()
    for line in sys.stdin:
        message = json.loads(line)
        if "id" not in message:
            continue
        response = respond(message, session, ledger)
        if response is None:
            sys.exit(1)
        print(json.dumps(response), flush=True)


if __name__ == "__main__":
    main()
