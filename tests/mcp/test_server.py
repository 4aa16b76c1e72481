import asyncio
import os

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from tests.support import AUTHOR, STATE, is_alive, posix_only, wait_for


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_mcp_server_with_the_sdks_client(at_m2, mode):
    async def converse(client):
        async def call(name, **arguments):
            result = await client.call_tool(f"ml_phase_{name}", arguments)
            return result.structured_content or result.content[0].text

        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == [
            f"ml_phase_{n}" for n in ("status", "phases", "advance", "defer")
        ]
        assert all(
            tool.output_schema and not tool.input_schema["additionalProperties"] for tool in tools
        )
        assert not any(tool.annotations.read_only_hint for tool in tools)
        assert (await call("status", projectRoot=str(at_m2.path)))["evidenced"] == "M3"
        assert (await call("phases"))["next"] is None
        assert (await call("status", projectRoot="../.."))["error"][
            "code"
        ] == "E_PROJECT_ROOT_FORBIDDEN"
        assert "'passed' was unexpected" in await call("advance", to="M3", passed=True)
        assert "'by' was unexpected" in await call("defer", reason="why", by="a person")
        for verdict in ("approve", "reject", "amend"):
            assert "there is no tool" in await call(verdict, reason="why")
        assert (await call("defer", reason=" "))["error"]["code"] == "E_DEFERRED"
        at_m2.write("proof/3", "bad")
        assert (await call("advance", to="M3"))["blockers"][0]["check"] == "040"
        at_m2.write("proof/3")
        assert (await call("advance", to="M3"))["state"]["declared"] == "M3"
        assert (await call("defer", reason="why", scope="M4"))["state"]["defer"][
            "by"
        ] == "test-agent"
        at_m2.configure(activationMode="off")
        assert "activationMode is off" in (await call("status"))["error"]["message"]

    async def connect():
        server = StdioServerParameters(
            command="phasegate", args=["mcp"], cwd=at_m2.path / "work", env=dict(os.environ)
        )
        async with Client(
            server, client_info=Implementation(name="test-agent", version="1"), mode=mode
        ) as client:
            await converse(client)

    head = at_m2.head
    asyncio.run(connect())
    assert (at_m2.head, at_m2.git("diff", "--cached", "--name-only")) == (head, STATE)
    at_m2.cli("commit").ok()
    assert f"Signed-off-by: {AUTHOR}" in at_m2.git("log", "-1")


@posix_only
def test_a_cancelled_call_ends_its_check_and_leaves_nothing_staged(at_m2, tmp_path):
    pid = tmp_path / "pid"

    async def cancel(client, name, **arguments):
        pid.write_text("")
        call = asyncio.create_task(client.call_tool(f"ml_phase_{name}", arguments))
        check = await asyncio.to_thread(wait_for, pid.read_text)
        call.cancel()
        await asyncio.to_thread(wait_for, lambda: not is_alive(check))
        pid.unlink()
        # Calls take turns, so by this answer the cancelled one is over.
        answer = await client.call_tool("ml_phase_status", {})
        assert answer.structured_content["declared"] == "M2"
        assert at_m2.git("status", "--porcelain", "--", STATE) == ""

    async def connect():
        server = StdioServerParameters(
            command="phasegate", args=["mcp"], cwd=at_m2.path, env=dict(os.environ)
        )
        async with Client(server) as client:
            await cancel(client, "advance", to="M3")
            await cancel(client, "advance", to="M1", reason="why")
            at_m2.configure(jobs=3)
            await cancel(client, "defer", reason="why")

    at_m2.check("010", f"if [ -e {pid} ]; then echo $$ > {pid}; exec sleep 100; fi")
    asyncio.run(connect())
