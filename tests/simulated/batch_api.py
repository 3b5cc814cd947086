"""OpenAI's Files and Batch APIs on loopback, with the paths and shapes that the `openai` package uses."""

import itertools
import json
import time

from aiohttp import web
from openai.types import Batch, FileObject

from tests.simulated.server import Server, completion, failure
from tests.simulated.teacher import Asked

_PAGE = 2  # small, so that listing takes several pages


class BatchApi(Server):
    """A batch ends once it has been looked at `polls` times. `on_create` can replace the reply to its creation."""

    def __init__(self, teacher, *, max_requests=50_000, max_bytes=200_000_000, **options):
        super().__init__(teacher, **options)
        self.max_requests, self.max_bytes = max_requests, max_bytes
        self.files, self.batches, self.billed = {}, {}, []
        self.polls, self.expire_after = 1, None
        self.on_create = lambda create: create()
        self._numbers, self._looks = itertools.count(), {}

    def routes(self):
        return [
            *super().routes(),
            web.post("/v1/files", self._upload),
            web.get("/v1/files/{id}/content", self._content),
            web.delete("/v1/files/{id}", self._delete),
            web.post("/v1/batches", self._create),
            web.get("/v1/batches", self._list),
            web.get("/v1/batches/{id}", self._retrieve),
            web.post("/v1/batches/{id}/cancel", self._cancel),
        ]

    def _store(self, data):
        self.files[name := f"file-{next(self._numbers)}"] = data
        return name

    async def _upload(self, request):
        form = await request.post()
        data = form["file"].file.read()
        if len(data) > self.max_bytes or form["purpose"] != "batch":
            return failure(413, "File is too large.")
        about = {"bytes": len(data), "created_at": int(time.time()), "filename": form["file"].filename}
        file = FileObject(id=self._store(data), object="file", purpose="batch", status="processed", **about)
        return web.json_response(file.model_dump())

    async def _content(self, request):
        data = self.files.get(request.match_info["id"])
        return failure(404, "No such file.") if data is None else web.Response(body=data)

    async def _delete(self, request):
        if self.files.pop(name := request.match_info["id"], None) is None:
            return failure(404, "No such file.")
        return web.json_response({"id": name, "object": "file", "deleted": True})

    async def _create(self, request):
        given = await request.json()

        def create():
            name = f"batch-{next(self._numbers)}"
            self.batches[name] = {"id": name, "object": "batch", "created_at": int(time.time()), **given}
            self.batches[name]["status"] = "in_progress"
            return self._shown(name)

        return self.on_create(create)

    async def _list(self, request):
        names = list(reversed(self.batches))
        rest = names[names.index(request.query["after"]) + 1 :] if "after" in request.query else names
        page = [self.batches[name] for name in rest[:_PAGE]]
        return web.json_response({"object": "list", "data": page, "has_more": len(rest) > _PAGE})

    async def _retrieve(self, request):
        name = request.match_info["id"]
        self._looks[name] = self._looks.get(name, 0) + 1
        if self.batches[name]["status"] == "in_progress" and self._looks[name] > self.polls:
            self._finish(self.batches[name], self.expire_after, "expired")
        return self._shown(name)

    async def _cancel(self, request):
        self._finish(self.batches[request.match_info["id"]], 1, "cancelled")
        return self._shown(request.match_info["id"])

    def _shown(self, name):
        return web.json_response(Batch.model_validate(self.batches[name]).model_dump())

    def _finish(self, batch, after, early):
        requests = list(map(json.loads, self.files[batch["input_file_id"]].splitlines()))
        if len(requests) > self.max_requests or len({each["body"]["model"] for each in requests}) > 1:
            batch |= {"status": "failed", "errors": {"data": [{"code": "invalid", "message": "Too many requests."}]}}
            return
        output, errors = [], []
        for each in requests[:after]:
            self.billed.append(each)
            response = {"status_code": 200, "body": completion(self.teacher(Asked(each["body"])))}
            output.append({"custom_id": each["custom_id"], "response": response, "error": None})
        for each in requests[len(output) :]:
            error = {"code": f"batch_{early}", "message": "This request was not executed."}
            errors.append({"custom_id": each["custom_id"], "response": None, "error": error})
        batch["status"] = early if errors else "completed"
        for field, lines in (("output_file_id", output), ("error_file_id", errors)):
            if lines:
                batch[field] = self._store("".join(json.dumps(line) + "\n" for line in reversed(lines)).encode())
