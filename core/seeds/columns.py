"""Which column holds what, from the usual names and from `--map`."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

from verimill.schemas.errors import VerimillError
from verimill.seeds.files import NoSeeds, is_image_name

# For each role, names in falling order of trust. Two columns on one line are ambiguous if they differ.
# Names are compared in lower case and without punctuation, so `answerkey` is also `answer_key`.
_NAMES = {
    "question": [
        "question questionstem frage pregunta pergunta domanda вопрос 问题 题目 問題 質問 질문 문제",
        "problem problemtext questiontext questionstring stem",
        "conversations conversation messages dialog dialogue chat",
        "query prompt instruction q hypothesis",
        "input inputs user human questions",
    ],
    "answer": [
        "finalanswer",
        "answer antwort réponse respuesta resposta risposta ответ 答案 解答 正解 정답",
        "groundtruth rewardmodelgroundtruth gt gtanswer gold goldanswer goldlabel correctanswer answerkey "
        "expectedanswer referenceanswer multiplechoiceanswer",
        "answerindex answeridx correctindex correctchoiceidx correctoption correctchoice answertext",
        "correct target ans shortanswer expected result",
        "answers directanswers targets",
        "label a",
        "assistant gpt response output completion",
        "solution",
    ],
    "choices": [
        "choices options questionchoices",
        "option answerchoices answeroptions answertexts choicelist choiceslist multiplechoices candidates "
        "alternatives endings 选项",
    ],
    "id": [
        "id",
        "questionid problemid sampleid",
        "qid pid uid uuid pairid sampleindex questionindex",
        "index idx extrainfoindex",
    ],
    "images": [
        "decodedimage images image img imgs imagebytes imagebase64",
        "imagepath imagepaths imagefile imagefiles imagefilename imagename imgpath imgname imgfile picture "
        "figure diagram chart photo screenshot bild imagen 图片 图像 画像",
        "filename filenames filepath file path imageurl imageurls imgurl",
        "imageid imgid imageindex",
    ],
    "context": ["body context passage paragraph story article premise"],
    "licence": ["licence license"],
}
_RANKS = {
    role: {name: rank for rank, line in enumerate(names) for name in line.split()} for role, names in _NAMES.items()
}
# How `--map` can name the answer column and say how to read numbers in it.
ANSWER_FORMS = ("answer", "answer_text", "answer_index", "answer_number")
FIELDS = (*_NAMES, *ANSWER_FORMS[1:])
_NESTS = {"question", "reward_model", "extra_info"}
# Words that make `question_type` or `image_width` a column about the thing rather than the thing.
_ABOUT = re.compile(
    r"\b(ids?|type|types|index|idx|number|num|no|count|len|length|family|category|level|source|format|form|"
    r"width|height|size|tokens?|version|score|unit|bbox|model|pred\w*|wrong|incorrect|backward|concept)\b"
)
_WORKED = re.compile(r"solution|answer|explanation|rationale|backward")
_OPTION = re.compile(r"(?:option|choice|opt|op)([a-z]|\d\d?)|([a-j])")
_NUMBERED_IMAGE = re.compile(r"(?:image|img)(\d\d?)(?:path)?")
_NO_QUESTION_NEEDED = re.compile(r"caption|description|title|alt|label|source|licen[cs]e|author|credit")


@dataclass(frozen=True)
class Layout:
    """The user's column for each role."""

    question: str | None
    answer: str | None
    answer_form: str  # one of ANSWER_FORMS
    choices: list[str]  # one column that lists them, or a column for each
    images: list[list[str]]  # alternatives; each is the columns that together hold a row's images
    id: str | None
    context: str | None
    context_chosen: bool  # by the user, so it may accompany an image
    licence: str | None


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z\d])", " ", name).casefold()


class Columns:
    """Recognises column names, given the user's `--map`. An empty column name there means "none"."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._chosen = {{"image": "images", "license": "licence"}.get(k, k): v for k, v in chosen.items()}
        if unknown := self._chosen.keys() - set(FIELDS):
            raise VerimillError(f"--map has no field {min(unknown)!r}; the fields are {', '.join(FIELDS)}")
        self._named = {plain(part) for name in self._chosen.values() for part in name.split(",") if part}
        self._nests = _NESTS | {name.rpartition(".")[0] for name in self._chosen.values() if "." in name}
        self._asking = {*_RANKS["question"], plain(self._chosen.get("question", "question"))}
        telling = {"answer", "answers", "image", "images", "imagename", "imagepath", "imgname", "sentence2"}
        self._telling = (self._asking | self._named | telling) - {"questions"}  # which is often a wrapper

    def count_known(self, names: Iterable[str]) -> int:
        """How many of these could be column names of seeds."""
        keys = {plain(name) for name in names if len(name) < 100}
        return sum(key in self._named or any(key in ranks for ranks in _RANKS.values()) for key in keys)

    def asks(self, value: Any) -> bool:
        return isinstance(value, dict) and not self._asking.isdisjoint(map(plain, value))

    def is_entry(self, value: Any) -> bool:
        """Whether a JSON value is a seed, rather than metadata or a wrapper around seeds."""
        return isinstance(value, dict) and not self._telling.isdisjoint(map(plain, value))

    def flatten(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Nested values that we know of, or that were mapped, under dotted names."""
        if self._nests.isdisjoint(fields):
            return fields
        for nest in sorted(self._nests):
            if isinstance(fields.get(nest), dict):
                inner = {f"{nest}.{name}": value for name, value in fields[nest].items()}
                fields = {name: value for name, value in fields.items() if name != nest} | inner
        return fields

    def layout(self, example: Mapping[str, Any]) -> Layout:
        """The layout of rows like `example`. Raises VerimillError if it takes a `--map` to say."""
        form = next((form for form in ANSWER_FORMS if form in self._chosen), "answer")
        choices = self._several("choices", example) or _option_columns(example)
        rest = {name: value for name, value in example.items() if name not in choices}
        images = self._images(rest)
        rest = {name: value for name, value in rest.items() if not any(name in group for group in images)}
        question, answer = self._one("question", rest), self._one("answer", rest, form)
        names = {plain(name): name for name in rest}
        context = self._one("context", rest)
        if question is None and "question" not in self._chosen:
            if "sentence2" in names and plain(answer or "") == "goldlabel":
                question, context = names["sentence2"], names.get("sentence1")
            elif "text" in names and ("questionid" in names or plain(answer or "label") != "label"):
                question = names["text"]
            elif not images or plain(answer or "label") != "label" or any(map(_may_ask, rest.items())):
                alone = ", or --map question= to use the images alone" if images else ""
                fault = NoSeeds if answer is None or not images else VerimillError
                raise fault(
                    f"no column is named like a question. The columns are {_listed(example)}. "
                    f"Name it with --map question=COLUMN{alone}"
                )
        identity, licence = self._one("id", rest), self._one("licence", rest)
        chosen = "context" in self._chosen
        return Layout(question, answer, form, choices, images, identity, context, chosen, licence)

    def _mapped(self, field: str, example: Mapping[str, Any], *, several: bool = False) -> list[str]:
        wanted = self._chosen[field]
        found = []
        for part in filter(None, wanted.split(",") if several and wanted not in example else [wanted]):
            same = [part] if part in example else [name for name in example if plain(name) == plain(part)]
            if not same and field == "question":
                raise NoSeeds(_absent(field, part, example))
            found += same[:1]
        return found

    def require_mapped(self, example: Mapping[str, Any]) -> None:
        """A mapped column may be absent from a row, but one absent from the file is a typing slip."""
        names = set(map(plain, example))
        for field, wanted in self._chosen.items():
            for part in filter(None, [wanted] if plain(wanted) in names else wanted.split(",")):
                if plain(part) not in names:
                    raise NoSeeds(_absent(field, part, example))

    def _one(self, role: str, example: Mapping[str, Any], field: str | None = None) -> str | None:
        if (field or role) in self._chosen:
            return next(iter(self._mapped(field or role, example)), None)
        taken = {plain(name) for name in self._chosen.values()}
        free = [name for name in example if plain(name) not in taken]
        ranks = _RANKS[role]
        best = min((ranks[plain(name)] for name in free if plain(name) in ranks), default=None)
        found = [name for name in free if best is not None and ranks.get(plain(name)) == best]
        if role in ("question", "answer") and (best is None or best >= ranks.get("label", len(ranks))):
            found = [name for name in free if _resembles(role, name)] or found
        if role in ("question", "answer", "choices") and any(example[n] != example[found[0]] for n in found[1:]):
            raise _ambiguous(role, found, example)
        return next(iter(found), None)

    def _several(self, role: str, example: Mapping[str, Any]) -> list[str]:
        if role in self._chosen:
            return self._mapped(role, example, several=True)
        return list(filter(None, [self._one(role, example)]))

    def _images(self, example: Mapping[str, Any]) -> list[list[str]]:
        if "images" in self._chosen:
            return [self._mapped("images", example, several=True)]
        ranks = _RANKS["images"]
        named = sorted((name for name in example if plain(name) in ranks), key=lambda n: ranks[plain(n)])
        # A `file` or `chart` column may be about anything; its values have to show that it holds images.
        sure = [n for n in named if re.search("image|img", plain(n)) or _holds_images(example[n])]
        numbers = {n: int(match[1]) for n in example if (match := _NUMBERED_IMAGE.fullmatch(plain(n)))}
        if numbers:
            first = [name for name in sure if plain(name) == "image" and min(numbers.values()) == 2]
            return [first + sorted(numbers, key=numbers.__getitem__), *([name] for name in sure)]
        if any(ranks[plain(name)] < ranks["imageid"] for name in sure):
            return [[name] for name in sure]
        others = [n for n, value in example.items() if _holds_images(value) and not _WORKED.search(plain(n))]
        if len(others) > 1 and not sure:
            raise _ambiguous("images", others, example)
        return [[name] for name in sure or others]


def _resembles(role: str, name: str) -> bool:
    words = _words(name)
    return role in words.split() and "." not in name and not _ABOUT.search(words)


def _option_columns(example: Mapping[str, Any]) -> list[str]:
    labels = {m[1] or m[2]: name for name in example if (m := _OPTION.fullmatch(plain(name)))}
    for sequence in ("abcdefghij", map(str, range(26)), map(str, range(1, 27))):
        run = [labels[label] for label in takewhile(labels.__contains__, sequence)]
        if len(run) > 1:
            return run
    return []


def _holds_images(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and _holds_images(value[0])
    if isinstance(value, str):
        return is_image_name(value.strip().partition("?")[0]) or value.startswith("data:image/")
    return isinstance(value, bytes) or (isinstance(value, dict) and "bytes" in value)


def _may_ask(column: tuple[str, Any]) -> bool:
    name, value = column
    wordy = isinstance(value, str) and (" " in value.strip() or "?" in value or not value.isascii())
    return (wordy or isinstance(value, list | dict)) and not _NO_QUESTION_NEEDED.search(plain(name))


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name[:40]) for name in names]
    return ", ".join(shown[:40]) + (", ..." if len(shown) > 40 else "")


def _absent(field: str, name: str, example: Mapping[str, Any]) -> str:
    return f"--map {field}={name} names no column. The columns are {_listed(example)}"


def _ambiguous(role: str, found: list[str], example: Mapping[str, Any]) -> VerimillError:
    return VerimillError(
        f"the {role} could be in any of {_listed(found)}. The columns are {_listed(example)}. "
        f"Choose with --map {shlex.quote(f'{role}={found[0]}')}"
    )
