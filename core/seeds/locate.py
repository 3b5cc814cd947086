"""Find the images that a seed file refers to, wherever datasets usually keep them."""

import base64
import binascii
import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from verimill.schemas.seeds import SeedOptions
from verimill.seeds.files import Location
from verimill.seeds.folders import Folders, loose
from verimill.seeds.splits import split_of
from verimill.seeds.values import BadRow, text, unpacked

_SEPARATOR = re.compile(r"(?<=\.(?:png|jpg|gif|bmp|tif))\s*[;,|\n]\s*|(?<=\.(?:jpeg|webp|tiff))\s*[;,|\n]\s*", re.I)
_BASE64 = re.compile(r"data:[^,]{0,100};base64,|(?=iVBORw0KGg|/9j/4|R0lGOD|UklGR.{6}XRUJQ)")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def references(value: Any) -> Iterator[str | bytes]:
    """The paths, URIs and embedded images in a cell."""
    value = unpacked(value)
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            item = next(filter(None, map(item.get, ("bytes", "data", "path", "url", "image", "src"))), None)
        if isinstance(item, bytes):
            yield item
        elif isinstance(item, str) and (prefix := _BASE64.match(item)):
            try:
                yield base64.b64decode(item[prefix.end() :])
            except (binascii.Error, ValueError) as error:
                raise BadRow(f"the embedded image is not valid base64 ({error})") from error
        elif (name := text(item, "image path", limit=8000)).casefold() not in ("", "none", "null", "nan", "n/a"):
            yield from filter(None, _SEPARATOR.split(name))


class ImageFinder:
    """Resolves the image names of one seed file."""

    def __init__(self, file: Location, options: SeedOptions, folders: Folders) -> None:
        self._file, self._options, self._known = file, options, folders
        self._root = Location.of(options.image_root) if options.image_root else file.parent
        self._scheme = str(self._root).partition("://")[0]
        self._homes: dict[str | None, list[Location]] = {}  # for each split, where images have turned up
        self._folder_per_row = False

    def find(self, name: str, row_id: str | None, split: str | None) -> str:
        """The path or URI of the image that a row calls `name`: a path, a file name or a bare id."""
        if name.startswith("file://"):
            name = unquote(name.removeprefix("file://"))
        elif "://" in name:
            if not self._options.fetch_urls and not name.startswith(f"{self._scheme}://"):
                raise BadRow(f"the image {name} is a URL; pass --fetch-urls to download it")
            return name
        name = name.replace("\\", "/")
        if self._scheme in ("http", "https"):
            if not self._options.fetch_urls:
                raise BadRow(f"the image {name} is on a web server; pass --fetch-urls to download it")
            return str(self._root / name)
        if found := self._exact(self._root, name):
            return found
        if _ABSOLUTE.match(name):
            names = _tails(name)  # the folder has moved since the file was written
        else:
            split = name if split_of(name) else split
            names = [f"{row_id}/{name}"] if row_id else []
            if not (names and self._folder_per_row):  # or it would find another row's image.png
                names += [name, *(_tails(name) if self._options.image_root else ())]
        if found := self._search(names, self._folders, split, name):
            self._folder_per_row |= found.endswith(f"/{row_id}/{name}")
            return found
        raise BadRow(f"the image {name} is not in or near {self._root}; name its folder with --image-root")

    def by_id(self, row_id: str, split: str | None) -> str | None:
        """The image named after a row, in a file without an image column."""
        return self._search([row_id], self._image_folders, split, row_id, numbered=False)

    def beside(self) -> list[str]:
        """The images that belong to a file of one problem."""
        folder = self._file.parent
        same = self._known.index(folder).get(loose(self._file.stem), [])[:1]
        return [str(folder / name) for name in same or self._known.problem_images(folder)]

    def _search(
        self, names: list[str], folders: list[Location], split: str | None, shown: str, numbered: bool = True
    ) -> str | None:
        # train/1.png and test/1.png are different images, so a row never looks in another split's folder.
        split = split_of(split or "") or self._split
        homes = self._homes.setdefault(split, [])
        for places in (homes, folders):
            if places is folders:
                places = [f for f in folders if not split or split_of(self._relative(f)) in (None, split)]
            for name in names:
                hits = {hit: f for f in places if (hit := self._exact(f, name))} or {
                    hit: f for f in places for hit in self._inexact(f, name, numbered)
                }
                if len(hits) > 1:
                    hits = {h: f for h, f in hits.items() if split and split_of(self._relative(f))} or hits
                if len({os.path.realpath(hit) for hit in hits}) > 1:
                    first, second, *_ = hits
                    raise BadRow(f"the image {shown} could be {first} or {second}; choose with --image-root")
                for hit, folder in hits.items():
                    if folder not in homes:
                        homes.append(folder)
                    return hit
        return None

    def _exact(self, folder: Location, name: str) -> str | None:
        path = posixpath.normpath(posixpath.join(folder.path, name))
        if folder.local:
            return path if os.path.isfile(path) else None  # noqa: PTH113 (twice as fast as Path)
        file = Location(folder.store, path)
        return str(file) if file.name in self._known.index(file.parent).get(loose(file.name), []) else None

    def _inexact(self, folder: Location, name: str, numbered: bool) -> list[str]:
        """Matches in another case or Unicode form, without the suffix, or by the number that ends the name."""
        inner, base = posixpath.split(name)
        folder = Location(folder.store, posixpath.normpath(posixpath.join(folder.path, inner)))
        index = self._known.index(folder)
        found = index.get(loose(base)) or (numbered and index.get(f"/{base.lstrip('0')}"))
        return [str(folder / match) for match in found or []]

    def _relative(self, folder: Location) -> str:
        return folder.path[len(posixpath.commonpath([folder.path, self._root.path])) :]

    @cached_property
    def _split(self) -> str | None:
        return split_of(self._file.name) or (split_of(self._root.name) if self._root.name.isalpha() else None)

    @cached_property
    def _folders(self) -> list[Location]:
        found = self._known.below([self._root])
        if self._options.image_root:
            return found
        # Other folders beside the file's own may be other datasets.
        beside = self._known.below(self._known.named_for_images(self._root.parent))
        return list(dict.fromkeys([*found, self._root.parent, *beside, *[Location.of(".")] * self._root.local]))

    @cached_property
    def _image_folders(self) -> list[Location]:
        if self._options.image_root:
            return self._folders
        return [self._root, *self._known.below(self._known.named_for_images(self._root))]


def _tails(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[at:]) for at in range(1, len(parts))]
