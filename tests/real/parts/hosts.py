"""The official clients as a host application uses them: with all of the protocol, and with answers to questions.

An order is the name of an MCP method with its parameters, which the host gives to its SDK's own function for that.
`revision` asks for the revision agreed on, and `heard` for the questions, progress and updates since it last asked.
The TypeScript hosts (clients/) are driven as those of sdks.py are. The Python one runs in this process.
"""

import json
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from queue import SimpleQueue
from typing import Any, Literal

from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, types
from pydantic import BaseModel, TypeAdapter

from parts.sdks import DRIVERS, SdkClient
from rig.client import HANDSHAKE, STATELESS, Json
from rig.process import PATIENCE

REVISIONS = {"typescript-1": HANDSHAKE, "typescript-2": STATELESS, "python-legacy": HANDSHAKE, "python": STATELESS}
"""Each host, and the revision that it speaks."""

ANSWERS: Json = {
    "elicitation": {"action": "accept", "content": {"name": "Zoë"}},
    "sampling": {"role": "assistant", "model": "test-model", "content": {"type": "text", "text": "Forty-two."}},
}


class TypeScriptHost(SdkClient):
    def __init__(self, name: str, url: str) -> None:
        command = ["node", str(DRIVERS / f"{name}-host.ts"), url, json.dumps(ANSWERS)]
        self._driver = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def do(self, action: str, **params: Any) -> Json:
        return dict(self._order({"do": action, "params": params}))


class PythonHost:
    def __init__(self, url: str, mode: Literal["auto", "legacy"], portal: BlockingPortal, stack: ExitStack) -> None:
        self._portal = portal
        self._stack = stack
        self._heard: SimpleQueue[Json] = SimpleQueue()
        self._client = Client(
            url,
            mode=mode,
            read_timeout_seconds=PATIENCE,
            elicitation_callback=self._elicit,
            sampling_callback=self._sample,
            message_handler=self._hear,
        )
        stack.enter_context(portal.wrap_async_context_manager(self._client))

    def do(self, action: str, **params: Any) -> Json:
        if action == "heard":
            return {"heard": [self._heard.get() for _ in range(self._heard.qsize())]}
        if action == "revision":
            return {"revision": self._client.protocol_version}
        if action == "resources/subscribe" and self._client.protocol_version == STATELESS:
            listening = self._client.listen(resource_subscriptions=[params["uri"]])
            self._stack.enter_context(self._portal.wrap_async_context_manager(listening))
            return {}
        return _as_json(self._portal.call(self._request, action, params))

    async def _request(self, method: str, params: Json) -> BaseModel:
        client = self._client
        match method:
            case "tools/list":
                return await client.list_tools()
            case "tools/call":
                return await client.call_tool(**params, progress_callback=self._hear_progress)
            case "prompts/list":
                return await client.list_prompts()
            case "prompts/get":
                return await client.get_prompt(**params)
            case "completion/complete":
                references: TypeAdapter[Any] = TypeAdapter(types.PromptReference | types.ResourceTemplateReference)
                reference = references.validate_python(params["ref"])
                return await client.complete(reference, params["argument"], params["context"]["arguments"])
            case "resources/list":
                return await client.list_resources()
            case "resources/templates/list":
                return await client.list_resource_templates()
            case "resources/read":
                return await client.read_resource(**params)
            case "resources/subscribe":
                return await client.subscribe_resource(**params)
        raise ValueError(f"a host has no order {method}")

    async def _elicit(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        self._heard.put({"kind": "elicitation", "params": _as_json(params)})
        return types.ElicitResult.model_validate(ANSWERS["elicitation"])

    async def _sample(self, context: object, params: types.CreateMessageRequestParams) -> types.CreateMessageResult:
        self._heard.put({"kind": "sampling", "params": _as_json(params)})
        return types.CreateMessageResult.model_validate(ANSWERS["sampling"])

    async def _hear_progress(self, progress: float, total: float | None, message: str | None) -> None:
        self._heard.put({"kind": "progress", "params": {"progress": progress, "total": total}})

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ResourceUpdatedNotification):
            self._heard.put({"kind": "updates", "params": _as_json(message.params)})


def connected_host(name: str, url: str) -> AbstractContextManager[TypeScriptHost | PythonHost]:
    if name.startswith("typescript"):
        return TypeScriptHost(name, url)
    return _python_host(url, "legacy" if REVISIONS[name] == HANDSHAKE else "auto")


@contextmanager
def _python_host(url: str, mode: Literal["auto", "legacy"]) -> Iterator[PythonHost]:
    with start_blocking_portal() as portal, ExitStack() as stack:
        yield PythonHost(url, mode, portal, stack)


def _as_json(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
