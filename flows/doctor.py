"""Tries each thing that a run depends on, for real and in the small."""

import asyncio
import importlib.util
import io
import os
import random
import shutil
import tempfile
import uuid
from pathlib import Path
from typing import Any, Literal

from PIL import Image, ImageDraw, ImageFont

from verimill.config import Config, load_settings
from verimill.schemas.base import Written
from verimill.schemas.calls import Prose, Reply, Request
from verimill.schemas.errors import VerimillError
from verimill.schemas.evidence import Check
from verimill.schemas.settings import Endpoint, Settings, VerifySettings
from verimill.store.folder import Folder
from verimill.teacher.base import BadReply, Call, Transient, blocking
from verimill.teacher.wire import parse

_DEADLINE = 60  # seconds for one reply
_LEAST_DISK = 2e9  # bytes


class Fitted(Written):
    """The prompt does not describe this shape, so only a server that applies schemas can return it."""

    heron: Literal["quill"]


def doctor(out: str | os.PathLike[str] = ".", *, config: Config = None, **settings: Any) -> list[Check]:
    """Makes three tiny calls to each model. With no config or setting, it checks only this machine."""
    if config is None and all(value is None for value in settings.values()):
        checks = [Check(name="endpoint", outcome="not_applicable", detail="name one with --model or --config")]
        return [*checks, _ocr(VerifySettings()), _sandbox(), _disk(Folder(out))]
    loaded = load_settings(config, **settings)
    return [*_models(loaded), _ocr(loaded.verify), _sandbox(), _disk(Folder(out))]


def _models(settings: Settings) -> list[Check]:
    replicas = (
        each.model_copy(update={"base_url": url}) for each in settings.endpoints().values() for url in each.urls
    )
    distinct = {(each.address, repr(each.identity)): each for each in replicas}
    checks = [check for endpoint in distinct.values() for check in blocking(_model(endpoint))]
    if len({endpoint.model for endpoint in distinct.values()}) == 1:
        advice = "none; rows whose numbers cannot be measured stay out of RL. Give `reader` another model to admit them"
        checks.append(Check(name="second model", outcome="not_applicable", detail=advice))
    return checks


async def _model(endpoint: Endpoint) -> list[Check]:
    def result(name: str, passed: bool, detail: str) -> Check:
        return _check(name, passed, f"{endpoint.model}: {detail}")

    if endpoint.embedded:
        missing = [name for name in ("llguidance", "torch", "transformers") if not importlib.util.find_spec(name)]
        absent = f"{', '.join(missing)} missing; install the extra `local`"
        return [result("embedded", not missing, absent if missing else "its libraries are there; it was not loaded")]
    if endpoint.on_vllm:
        return [Check(name="endpoint", outcome="not_applicable", detail=f"{endpoint.model}: the run starts its server")]
    from verimill.teacher.endpoint import EndpointBackend

    backend = EndpointBackend(endpoint)

    async def ask(text: str, shape: type[Written], *images: bytes) -> Reply:
        call = Call(uuid.uuid4().hex, Request("doctor", text, shape), endpoint, list(images))
        try:
            reply = await asyncio.wait_for(backend.complete(call), _DEADLINE)
            parse(reply, shape)
        except TimeoutError:
            raise VerimillError(f"no reply from {endpoint.base_url} in {_DEADLINE} s") from None
        except BadReply as error:
            raise VerimillError(error.detail) from None
        except Transient as error:
            raise VerimillError(str(error)) from None
        return reply

    async def vision() -> Check:
        number = str(random.randrange(1000, 10000))
        picture = io.BytesIO()
        _sign(number).save(picture, "PNG")
        try:
            said = (await ask("Which number is in the image? Give digits only.", Prose, picture.getvalue())).text
        except VerimillError as error:
            return result("vision", False, f"{error}. Only text seeds can use this model")
        seen = number in said.replace(",", "")
        return result("vision", seen, "it read an image" if seen else f"shown {number}, it said {said[:100]!r}")

    async def schemas() -> Check:
        try:
            await ask("Reply with the shortest object that you may.", Fitted)
        except VerimillError as error:
            return result("schemas", False, f"{error}. The server must apply response_format with a json_schema")
        return result("schemas", True, "the server applies JSON schemas")

    try:
        counted = (await ask("Reply with the word ready.", Prose)).usage.tokens
        blind = "" if counted else ", but reports no token counts, so costs will read as zero"
        return [result("endpoint", True, f"{endpoint.base_url} answers{blind}"), await vision(), await schemas()]
    except VerimillError as error:
        return [result("endpoint", False, str(error))]
    finally:
        await backend.close()


def _sign(text: str) -> Image.Image:
    image = Image.new("RGB", (320, 160), "white")
    ImageDraw.Draw(image).text((160, 80), text, fill="black", font=ImageFont.load_default(56), anchor="mm")
    return image


def _ocr(settings: VerifySettings) -> Check:
    from verimill.evidence.ocr import read_words

    try:
        read = "".join(word.text for word in read_words(_sign("4276"), settings.ocr))
    except (VerimillError, ImportError, OSError) as error:
        return _check("ocr", False, f"{settings.ocr}: {error}")
    return _check("ocr", read == "4276", f"{settings.ocr} read {read!r} from an image of 4276")


def _sandbox() -> Check:
    from verimill.sandbox import ProgramError, run_program

    try:
        exact = run_program("answer = 0.1 + 0.2 == 0.3", {}) is True
    except (ProgramError, ImportError, OSError) as error:
        return _check("sandbox", False, str(error))
    return _check("sandbox", exact, f"programs run in {'exact' if exact else 'inexact'} arithmetic")


def _disk(folder: Folder) -> Check:
    try:
        if not folder.local:
            probe = f".doctor-{uuid.uuid4().hex}"
            folder.write(probe, b"probe")
            folder.delete([probe])
            return _check("disk", True, f"{folder.uri} can be written to")
        existing = next(path for path in (Path(folder.root), *Path(folder.root).parents) if path.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except Exception as error:  # each object store has errors of its own
        return _check("disk", False, f"cannot write to {folder.uri}: {error}")
    free = shutil.disk_usage(existing).free
    return _check("disk", free >= _LEAST_DISK, f"{free / 1e9:,.1f} GB free in {existing}")


def _check(name: str, passed: bool, detail: str) -> Check:
    return Check(name=name, outcome="passed" if passed else "failed", detail=detail)
