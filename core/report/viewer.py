"""The viewer: pages rendered on the server, for a browser on this machine only."""

import contextlib
import os
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

import duckdb
import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from verimill.report import audit
from verimill.report.index import FACETS, PAGE, Index
from verimill.report.render import asset, name_of, render
from verimill.report.story import Story, stored_image
from verimill.report.summary import summarise
from verimill.schemas.errors import VerimillError
from verimill.store.marks import Mark
from verimill.store.query import connect
from verimill.store.run import Run

USUAL_PORT = 8765
_HOST = "127.0.0.1"
_LARGEST_FORM = 32_000  # bytes
_ASSETS = {"style.css": "text/css", "keys.js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src 'self' data:; style-src 'self'; script-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def view(out: str | os.PathLike[str], *, port: int | None = None, ready: Callable[[str], object] = print) -> None:
    """Serves the viewer until interrupted. `ready` is given its address."""
    with viewing(out, port=port) as url, contextlib.suppress(KeyboardInterrupt):
        ready(url)
        threading.Event().wait()


@contextlib.contextmanager
def viewing(out: str | os.PathLike[str], *, port: int | None = None) -> Iterator[str]:
    """The viewer in the background. With no `port` it takes the usual one, or any that is free."""
    run = Run.open(out)
    with _listen(port) as listener, connect(run, ()) as db:
        config = uvicorn.Config(
            _app(_Pages(Index(run, db))), log_config=None, access_log=False, lifespan="off", ws="none"
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://{_HOST}:{listener.getsockname()[1]}/"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise VerimillError(f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Use another.") from None


class _Pages:
    def __init__(self, index: Index) -> None:
        self._index, self._folder = index, index.run.folder
        self._turn = threading.Lock()

    @contextlib.contextmanager
    def _current(self) -> Iterator[Index]:
        with self._turn:
            self._index.refresh()
            yield self._index

    def samples(self, request: Request) -> Response:
        wanted = request.query_params.get("page", "")
        number = max(1, int(wanted)) if wanted.isdecimal() and len(wanted) < 12 else 1
        with self._current() as index:
            listing = index.page(_filters(request), number)
            return self._page(request, "samples.html", listing=listing, number=number, size=PAGE, facets=index.facets)

    def sample(self, request: Request) -> Response:
        with self._current() as index:
            story = _story(index, request.path_params["id"])
            before, after = index.neighbours(story.sample.id, _filters(request))
            return self._page(request, "sample.html", story=story, before=before, after=after)

    def audit(self, request: Request) -> Response:
        with self._current() as index:
            if index.empty:
                return self._page(request, "sample.html", audit=audit.tally(index.db, "", {}))
            tally = audit.tally(index.db, "from samples where verdict in ('rl', 'sft_only')", index.marks)
            dealt = audit.deal(index.db, list(tally.verdicts), 1)
            last = max(tally.verdicts, key=lambda name: index.marks[name].time, default=None)
            story = _story(index, dealt[0]) if dealt else None
            return self._page(request, "sample.html", story=story, audit=tally, before=last)

    def report(self, request: Request) -> Response:
        return self._page(request, "report.html", summary=summarise(Run.open(self._folder.uri)))

    async def mark(self, request: Request) -> Response:
        # A page on another site can make the browser post here, but cannot hide where it comes from.
        if request.headers.get("origin") != f"http://{request.headers['host']}":
            raise HTTPException(403, "Marks are taken only from the viewer's own pages.")
        if int(request.headers.get("content-length", _LARGEST_FORM + 1)) > _LARGEST_FORM:
            raise HTTPException(413, "The note is too long.")
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        await run_in_threadpool(self._mark, request.path_params["id"], form)
        back = f"/sample/{quote(request.path_params['id'])}?{urlencode(_filters(request))}".rstrip("?")
        return RedirectResponse("/audit" if "audit" in form else back, 303)

    def image(self, request: Request) -> Response:
        name = request.path_params["name"]
        try:
            data = stored_image(self._folder, name)
        except FileNotFoundError:
            raise HTTPException(404, "The run has no such image.") from None
        kind = "image/png" if name.endswith(".png") else "image/jpeg"
        return Response(data, media_type=kind, headers={"Cache-Control": "private, max-age=86400, immutable"})

    def asset(self, request: Request) -> Response:
        name = request.url.path.removeprefix("/")
        return Response(asset(name), media_type=_ASSETS[name])

    def _mark(self, name: str, form: dict[str, str]) -> None:
        with self._current() as index:
            row, earlier = _story(index, name).fingerprint, index.marks.get(name)
            if form.get("row") != row:
                raise HTTPException(409, "The sample has changed since this page was loaded. Go back and reload.")
            dealt = "audit" in form or bool(earlier and earlier.audit and earlier.row == row)
            verdict = None if form.get("verdict") == "clear" else form.get("verdict", "")
            fields = {"id": name, "verdict": verdict, "note": form.get("note", ""), "audit": dealt, "row": row}
            try:
                index.store.add(Mark.model_validate(fields))
            except ValidationError as error:
                raise HTTPException(400, f"Not saved: {error.errors()[0]['msg']}.") from None

    def _page(self, request: Request, template: str, **values: Any) -> Response:
        filters = _filters(request)

        def link(path: str, **changes: object) -> str:
            return f"{quote(path)}?{urlencode(filters | changes)}".rstrip("?")

        shared = {"title": name_of(self._folder), "live": True, "marks": self._index.marks, "filters": filters}
        return HTMLResponse(
            render(template, link=link, image_url=lambda name: f"/image/{quote(name)}", **shared, **values)
        )


def _story(index: Index, name: str) -> Story:
    if story := index.story(name):
        return story
    raise HTTPException(404, "The run has no such sample.")


def _filters(request: Request) -> dict[str, str]:
    return {name: value for name in (*FACETS, "mark", "seed", "q") if (value := request.query_params.get(name))}


def _app(pages: _Pages) -> Starlette:
    async def guarded(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            response = await respond(request)
        except (VerimillError, OSError, duckdb.IOException) as error:
            response = PlainTextResponse(f"Nothing was changed. {error}", 503)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    routes = [
        Route("/", pages.samples),
        Route("/sample/{id}", pages.sample),
        Route("/sample/{id}/mark", pages.mark, methods=["POST"]),
        Route("/audit", pages.audit),
        Route("/report", pages.report),
        Route("/image/{name}", pages.image),
        *(Route(f"/{name}", pages.asset) for name in _ASSETS),
    ]
    # Any other name in Host is a site that has pointed its own DNS at this machine.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"], www_redirect=False)
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guarded), hosts])
