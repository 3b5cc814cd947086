"""What the folders around seed files hold. Each is listed once, however many files and rows ask."""

import posixpath
import re
import unicodedata
from functools import lru_cache

from verimill.seeds.files import Location, is_image_name

_MAX_DEPTH = 3
_MAX_SUBFOLDERS = 50  # a folder with more has one for each problem, and is not searched
_MAX_FOLDERS = 200
_MAX_ANNOTATIONS = 4  # JSON files in a folder that is about one problem
_IMAGE_FOLDER = re.compile(r"image|img|png|jpe?g|fig|pic|photo|table|chart|diagram|plot|(train|val|test)\d{4}", re.I)


class Folders:
    """Lasts for one reading of a source, so that the next sees files that have since appeared."""

    def __init__(self) -> None:
        cached = lru_cache(maxsize=2 * _MAX_FOLDERS)
        self._subfolders = cached(Location.subfolders)
        self.index = cached(_index)
        self.problem_images = cached(_problem_images)

    def named_for_images(self, folder: Location) -> list[Location]:
        return [folder / name for name in self._subfolders(folder) if _IMAGE_FOLDER.match(name)]

    def below(self, level: list[Location]) -> list[Location]:
        """These folders and those a few levels under them."""
        found = list(level)
        for _ in range(_MAX_DEPTH):
            level = [child for folder in level for child in self._children(folder)]
            level = level[: max(0, _MAX_FOLDERS - len(found))]
            found += level
        return found

    def _children(self, folder: Location) -> list[Location]:
        names = self._subfolders(folder)
        return [folder / name for name in names] if len(names) <= _MAX_SUBFOLDERS else self.named_for_images(folder)


def loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _index(folder: Location) -> dict[str, list[str]]:
    """A folder's images by loose name, by stem, and by "/" and the number that ends the stem."""
    index: dict[str, list[str]] = {}
    for name in filter(is_image_name, folder.listing()[1]):
        stem = posixpath.splitext(name)[0]
        digits = stem[len(stem.rstrip("0123456789")) :]
        for key in (loose(name), loose(stem), *([f"/{digits.lstrip('0')}"] if digits else [])):
            index.setdefault(key, []).append(name)
    return index


def _problem_images(folder: Location) -> list[str]:
    """The images of a folder that is about one problem, without solutions and marked-up copies."""
    stems = {name: posixpath.splitext(name)[0] for name in folder.listing()[1]}
    documents = {stem for name, stem in stems.items() if name.lower().endswith(".json")}
    images = {stem for name, stem in stems.items() if is_image_name(name)}
    if len(documents) > _MAX_ANNOTATIONS or documents & images:
        return []  # a folder of many problems

    def derived(stem: str) -> bool:
        base = re.fullmatch(r"(.+)[_ -][A-Za-z]{2,}", stem)  # "diagram_point" beside "diagram"
        return bool((base and base[1] in images) or re.search("solution|answer|explanation", stem, re.I))

    return [name for name, stem in stems.items() if is_image_name(name) and not derived(stem)]
