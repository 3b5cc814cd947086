"""An OpenAI-compatible endpoint on loopback."""

import asyncio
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


class Server:
    """`teacher(asked)` returns the reply's content, a whole completion, or an HTTP response."""

    def __init__(self, teacher, *, key=None, models=("simulated", "other"), latency=lambda asked: 0):
        self.teacher, self.key, self.models, self.latency = teacher, key, models, latency
        self.asked = []
        self.busy = self.most_busy = 0

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        app = web.Application(client_max_size=1 << 28)
        app.router.add_post("/v1/chat/completions", self._complete)
        self._loop, self._runner = asyncio.new_event_loop(), web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._do(self._runner.setup())
        self._do(web.SockSite(self._runner, listener).start())
        return self

    def __exit__(self, *_):
        self._do(self._runner.cleanup())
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
        if isinstance(reply, web.StreamResponse):
            return reply
        return web.json_response(reply if isinstance(reply, dict) and "usage" in reply else completion(reply))
