"""An OpenAI-compatible endpoint on loopback."""

import asyncio
import contextlib
import json
import socket
import threading

from aiohttp import web

from tests.simulated.teacher import Asked


def completion(content, finish="stop", **message):
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
    return {"object": "chat.completion", "choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 20}}


def failure(status, message, headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


CUT = object()  # a reply whose connection drops halfway
DRIBBLE = object()  # a reply that never ends, though bytes keep coming


class Server:
    """`teacher(asked)` returns the reply's content, a whole completion, an HTTP response, CUT or DRIBBLE."""

    def __init__(self, teacher, *, key=None, models=("simulated", "other"), latency=lambda asked: 0):
        self.teacher, self.key, self.models, self.latency = teacher, key, models, latency
        self.host, self.port = "127.0.0.1", 0
        self.asked = []
        self.busy = self.most_busy = 0

    def __enter__(self):
        app = web.Application(client_max_size=1 << 28)
        app.add_routes(self.routes())
        self._loop, self._runner = asyncio.new_event_loop(), web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._do(self._runner.setup())
        self.come_up()
        return self

    def routes(self):
        return [web.post("/v1/chat/completions", self._complete)]

    def come_up(self):
        listener = socket.create_server((self.host, self.port), backlog=1024)
        self.port = listener.getsockname()[1]
        self.url = f"http://{self.host}:{self.port}/v1"
        self._site = web.SockSite(self._runner, listener)
        self._do(self._site.start())

    def go_down(self):
        """Refuses connections, and drops those that it has."""

        async def drop():
            await self._site.stop()
            for connection in self._runner.server.connections:
                connection.force_close()

        self._do(drop())

    def __exit__(self, *_):
        async def close():
            await self._runner.cleanup()
            unanswered = asyncio.all_tasks() - {asyncio.current_task()}
            for task in unanswered:
                task.cancel()
            await asyncio.gather(*unanswered, return_exceptions=True)

        self._do(close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def flags(self):
        return {"model": self.models[0], "base_url": self.url}

    def shapes(self):
        return [asked.shape for asked in self.asked]

    def _do(self, job):
        asyncio.run_coroutine_threadsafe(job, self._loop).result()

    async def _complete(self, request):
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            return failure(401, f"Incorrect API key provided: {given}")
        asked = Asked(await request.json())
        if asked.body["model"] not in self.models:
            return failure(404, f"The model `{asked.body['model']}` does not exist.")
        self.asked.append(asked)
        self.busy += 1
        self.most_busy = max(self.most_busy, self.busy)
        try:
            await asyncio.sleep(self.latency(asked))
            reply = self.teacher(asked)
        finally:
            self.busy -= 1
        if reply is CUT or reply is DRIBBLE:
            return await _unfinished(request, dribble=reply is DRIBBLE)
        if isinstance(reply, web.StreamResponse):
            return reply
        return web.json_response(reply if isinstance(reply, dict) and "usage" in reply else completion(reply))


async def _unfinished(request, *, dribble):
    response = web.StreamResponse(headers={"Content-Type": "application/json", "Content-Length": "100000"})
    with contextlib.suppress(ConnectionError):
        await response.prepare(request)
        await response.write(b'{"choices": [')
        while dribble:
            await asyncio.sleep(0.1)
            await response.write(b" ")
        request.transport.abort()
    return response
