"""The fleet recipe's proxy, when things go wrong."""

import asyncio
import json

import pytest

from exeunt.supervisor import NotFound, Supervisor
from exeunt_recipes.supervision.stop_a_fleet import listen, route
from support.supervision import on_a_loop, worker


@on_a_loop
async def test_bad_calls_open_no_window_and_the_proxy_serves_on(tmp_path):
    card, events = tmp_path / "there.card", []
    async with (
        Supervisor(tmp_path / "audit") as here,
        Supervisor(tmp_path / "audit") as there,
        listen(there, card),
    ):
        there.add("a", await worker())
        there.subscribe(events.append)
        peer = json.loads(card.read_text())
        key, call = f"{peer['key']}\n".encode(), b'{"agent": "a", "by": "x", "reason": ""}\n'
        for sent, answered in [
            (b"", False),
            (b"\xff\n", False),
            (b"0" * 64 + b"\n" + call, False),
            (key + b"not JSON\n", True),
            (key + b'{"keep": "a"}\n', True),
        ]:
            reader, writer = await asyncio.open_connection("127.0.0.1", peer["port"])
            writer.write(sent)
            writer.write_eof()
            assert (await reader.read())[:8] == (b'{"error"' if answered else b"")
            writer.close()
        with pytest.raises(ValueError, match="4000"):
            await route(here, tmp_path, agent="a", by="x", reason="x" * 4001)
        with pytest.raises(NotFound):
            await route(here, tmp_path, id="nonsense")
        assert not events
        asked = await route(here, tmp_path, agent="a", by="x", reason="idle")
        assert await route(here, tmp_path, id=asked.request_id) == there.status(asked.request_id)
    assert not card.exists()


@on_a_loop
async def test_a_peer_that_cannot_be_reached_hides_no_other_and_is_not_called_absent(tmp_path):
    (tmp_path / "a.card").symlink_to("removed since the folder was listed")
    (tmp_path / "0.card").write_text("not JSON")
    async with (
        Supervisor(tmp_path / "audit") as here,
        Supervisor(tmp_path / "audit") as there,
        listen(there, tmp_path / "b.card"),
    ):
        there.add("a", await worker())
        assert (await route(here, tmp_path, agent="a", by="x", reason="")).status == "pending"
        with pytest.raises(OSError):
            await route(here, tmp_path, agent="b", by="x", reason="")
