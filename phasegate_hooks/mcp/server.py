"""The tools over stdio."""

import asyncio
import json
from typing import Any

from jsonschema import Draft202012Validator
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from phasegate_hooks import __version__
from phasegate_hooks.mcp.brevity import brief
from phasegate_hooks.mcp.cancellation import Cancellation
from phasegate_hooks.mcp.main_thread import MainThread
from phasegate_hooks.mcp.tools import TOOLS, perform


def serve() -> None:
    main_thread = MainThread()
    main_thread.work_during(lambda: asyncio.run(_serve(main_thread)))


async def _serve(main_thread: MainThread) -> None:
    async def call_tool(
        context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = request.arguments or {}
        if not (tool := TOOLS.get(request.name)):
            return _misuse(f"there is no tool {request.name}; there are {', '.join(TOOLS)}")
        if faults := [e.message for e in Draft202012Validator(tool.takes).iter_errors(arguments)]:
            return _misuse(f"{'; '.join(faults)}. It takes: {', '.join(tool.takes['properties'])}")
        introduction = context.session.client_params
        client = (introduction.client_info.name if introduction else "") or "unknown"
        cancellation = Cancellation()
        try:
            answer = brief(
                await main_thread.call(lambda: perform(tool, arguments, client, cancellation))
            )
        except asyncio.CancelledError:
            cancellation.cancel()
            raise
        text = json.dumps(answer)
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            structured_content=json.loads(text),
            is_error=answer.get("ok") is False,
        )

    server = Server("phasegate", version=__version__, on_list_tools=_list, on_call_tool=call_tool)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


async def _list(*_: object) -> types.ListToolsResult:
    tools = [
        types.Tool(
            name=name,
            description=tool.description,
            input_schema=tool.takes,
            output_schema=tool.gives,
            # Each runs the project's checks, which may do anything.
            annotations=types.ToolAnnotations(read_only_hint=False),
        )
        for name, tool in TOOLS.items()
    ]
    return types.ListToolsResult(tools=tools)


def _misuse(message: str) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=message)], is_error=True
    )
