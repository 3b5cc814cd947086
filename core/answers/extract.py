"""Finds where a response marks its final answer, and judges the last such mark."""

import re
from itertools import pairwise
from typing import NamedTuple

from verimill.answers.mentions import find_names
from verimill.answers.parse import MAX_ANSWER_CHARS
from verimill.answers.prose import ALTERNATIVE, CORRECTION, REFUSAL, Judge, sentences
from verimill.answers.text import closing_bracket, plain
from verimill.answers.units import is_measure, unit_name

MAX_RESPONSE_CHARS = 20_000  # of the text after the thinking block; the end is kept
_MAX_MARKS = 16
_MAX_WORK = 2000  # digits and signs in all the values that one response has us compute

_SYMBOL = re.compile(r"[^A-Za-z ]")
_THINKING = ("think>", "thinking>", "thought>", "reasoning>")
_NOISE = re.compile(
    r"</s>|<\|(?!\w+_of_box)\w{1,20}\|>|<end_of_turn>|</?final_answer>|~~[^~\n]{1,80}~~|<<[^<>\n]{0,80}>>"
)
_ENCLOSURE = re.compile(r"\\(?:boxed|fbox)\b\s*|<answer>|<\|begin_of_box\|>", re.I)
_CLOSERS = {"<answer>": re.compile("</answer>", re.I), "<|begin_of_box|>": re.compile(r"<\|end_of_box\|>")}
_BRACES = re.compile(r"(?<!\\)[{}]")
_UNBRACED = re.compile(r"[^\s$]*")
_PHRASE = re.compile(
    r"(?:answers?(?: to (?:the|this|your) (?:question|problem))?"
    r"|(?:correct|best|right|closest) (?:option|choice)(?: letter)?)[*\"]*+"
    r"(?: (?:is|are|(?:would|should|must|will) be)\b[* ]*+:?| ?[:：=]|(?<=final answer)(?=[*]*+\n))[*]*+"
    r"|答案[*]*+(?:应该?|就)?(?:[是为选][:：]?|[:：])|(?:故|应|所以|因此)选择?[:：]?"
    r"|\n#### (?=[-$]?\d[^\n]{0,30}\Z)|\na: (?=[^\n]*+\Z)"
)
_NOT_A_COMMITMENT = re.compile(
    r"\b(?:if|whether|suppose|assume|assuming|this|that|your|thought|check|(?:might|may) think(?: that)?)(?: the)? $"
)
_COMMENT = re.compile(
    r"\W*(?:correct|right|consistent|reasonable|based|indeed|confirmed|verified|unique|valid|in the)\b"
)
_NEXT_QUESTION = re.compile(r"\n(?:Question|Q|Human|User): ")
_BETWEEN = re.compile(
    r"(?:[\W_]|\\[a-z]+|\b(?:or|and|maybe|perhaps|possibly|else|also|either|it|could|might|be|[a-z])\b|或者?|和)*+",
    re.I,
)
_DENIED_BEFORE = re.compile(r"(?:\bnot|n't)(?: be)?[\s$\\(]*$")
_OFFERED_BEFORE = re.compile(r"(?<![\w./}^])(\d+|[A-Z])\$?,? or (?:maybe |possibly )?[$\\(]*$")
_LOOKING_BACK = re.compile(r"\b(?:I first|at first|initially|earlier|originally)\b", re.I)
_RETRACTED = re.compile(r"\b(?:wrong|incorrect|mistake|error|not (?:right|correct)|no[,.]|can't be)|不对", re.I)
_SMALL_TALK = re.compile(
    r"(?:actually|sorry),? (?:this|these|the \w+ of this|for|if)\b(?! (?:is|should be) \S+$)", re.I
)
_CONFIRMED = re.compile(r"\b(?:yes|correct|right|match(?:es)?|confirm\w*|checks? out|holds|consistent)\b", re.I)
_OPTION_LINE = r"^[ \t*-]*\(?[A-Z]{1,2}[.):] (?![^\n]*(?:\bcorrect|answer))[^\n]{0,100}(?:\n+|\Z)"
_ECHOED_OPTIONS = re.compile(rf"(?:{_OPTION_LINE}){{2,}}+", re.M)


class Mark(NamedTuple):
    start: int
    end: int
    content: str | None  # None if a box or tag is never closed
    opener: str = ""  # empty for a phrase such as "the answer is"


def after_thinking(response: str) -> str:
    """What the reader is meant to see: nothing, if a thinking block is still open."""
    if "<" in response:
        for tag in _THINKING:
            response = response.rpartition("</" + tag)[2]
        if any("<" + tag in response for tag in _THINKING):
            return ""
    text = response[-MAX_RESPONSE_CHARS:]
    return (_NOISE.sub("", text) if "<" in text or "~~" in text else text).strip()


def enclosures(text: str) -> list[Mark]:
    """The outermost boxes and answer tags that hold something."""
    marks: list[Mark] = []
    position = 0
    while found := _ENCLOSURE.search(text, position):
        opener, start = found[0].strip().lower(), found.end()
        if opener in _CLOSERS:
            closer = _CLOSERS[opener].search(text, start)
            end, position = closer.span() if closer else (-1, -1)
        elif text.startswith("{", start):
            end = closing_bracket(text, start, _BRACES) or -1
            start, position = start + 1, end + 1
        else:
            end = position = start + len(_UNBRACED.findall(text, start, start + 50)[0])
        if end < 0:
            return [*marks, Mark(found.start(), len(text), None, opener)]
        if content := text[start:end].strip():
            marks.append(Mark(found.start(), position, content, opener))
    return marks


def _phrases(text: str, start: int) -> list[Mark]:
    lowered = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    marks = []
    for phrase in _PHRASE.finditer(lowered, start):
        if not _NOT_A_COMMITMENT.search(lowered, max(0, phrase.start() - 24), phrase.start()):
            rest = " " + text[phrase.end() : phrase.end() + 1500]
            if not _COMMENT.match(rest) or (len(rest) < 12 and not start):
                marks.append(Mark(phrase.start(), phrase.end(), rest))
    return marks


class _TooMuchWork(Exception):
    pass


def judge_response(response: str, judge: Judge) -> bool:
    """Whether `response` ends up at the gold answer. Work is counted, not timed, so the verdict never varies."""
    verdicts: dict[str, bool] = {}
    work = 0

    def accepts(text: str) -> bool:
        nonlocal work
        if text not in verdicts:
            work += 10 + len(_SYMBOL.findall(text, 0, MAX_ANSWER_CHARS))
            if work > _MAX_WORK:
                raise _TooMuchWork
            verdicts[text] = judge.accepts(text)
        return verdicts[text]

    try:
        return _judge_text(after_thinking(response), Judge(accepts, judge.find, judge.words), nested=False)
    except _TooMuchWork:
        return False


def _judge_text(text: str, judge: Judge, nested: bool) -> bool:
    boxes = enclosures(text)
    if boxes and boxes[-1].content is None:
        return False
    if not boxes:
        # A base model goes on to make up further questions and answers.
        if (question := _NEXT_QUESTION.search(text)) and _phrases(text[: question.start()], 0):
            text = text[: question.start()]
        text = _ECHOED_OPTIONS.sub("", text) if "\n" in text else text
    phrases = _phrases(text, boxes[-1].end if boxes else 0)[-_MAX_MARKS:]
    for phrase in reversed(phrases):
        verdict = _judge_phrase(text, phrase, judge, after_box=bool(boxes))
        if verdict is not None:
            return verdict and not _lists_answers(text, phrases, judge)
    if not boxes:
        return judge.is_bare_answer(text) or bool(judge.passage(text))
    return _stands(_judge_boxes(text, boxes, judge, nested), text[boxes[-1].end :], judge)


def _judge_phrase(text: str, phrase: Mark, judge: Judge, after_box: bool) -> bool | None:
    parts = sentences(phrase.content or "")
    if not parts:
        return False  # cut off just before the answer
    if judge.is_bare_answer(text[phrase.end :]):
        return True
    verdict = judge.opening(parts[0])
    if verdict is not None:
        return _stands(verdict, "\n".join(parts[1:]), judge)
    if re.match(r"\W*(?:not|none|unknown|unclear|undefined)\b", parts[0]) or REFUSAL.search(parts[0]):
        return False
    return None if after_box else judge.passage(text[phrase.end :])


def _lists_answers(text: str, phrases: list[Mark], judge: Judge) -> bool:
    """Whether "the answer is" is said of several values, with no word of having changed one's mind."""
    if len(phrases) < 2 or CORRECTION.search(text, phrases[0].end):
        return False
    stated = [
        judge.opening(parts[0]) if (parts := sentences(text[a.end : b.start])) else None for a, b in pairwise(phrases)
    ]
    offered = re.search(
        r"\b(?:or|alternatively|otherwise)\W++(?:\w+ ){0,3}$", text[phrases[-2].end : phrases[-1].start], re.I
    )
    return stated.count(False) >= (1 if offered else 2)


def _judge_boxes(text: str, boxes: list[Mark], judge: Judge, nested: bool) -> bool:
    """The last box, with those that stand right beside it."""
    run = [boxes[-1]]
    for box in reversed(boxes[-_MAX_MARKS:-1]):
        gap = text[box.end : run[0].start]
        if not _BETWEEN.fullmatch(gap) and not (len(gap) < 80 and re.search(r"(?i)\b(?:or|alternatively)\b", gap)):
            break
        run.insert(0, box)
    if _DENIED_BEFORE.search(text, max(0, run[0].start - 16), run[0].start):
        earlier = boxes[: -len(run)]
        return bool(earlier) and len(boxes) < _MAX_MARKS and _judge_boxes(text, earlier, judge, nested)
    gaps = [text[a.end : b.start] for a, b in pairwise(boxes[-3:])]
    if len(gaps) == 2 and gaps[0] == gaps[1] and len(run) < 3 and not CORRECTION.search(gaps[0]):
        run = boxes[-3:]  # the same words before box after box are a list, not a change of mind
    contents = [box.content or "" for box in run]
    other = _OFFERED_BEFORE.search(text, max(0, run[0].start - 24), run[0].start)
    if other and re.fullmatch(r"\d+|[A-Z]", contents[0]) and not judge.accepts(other[1]):
        return False
    if len(run) > 1:
        joint = " or " if " or" in text[run[0].end : run[-1].start] else ", "
        if judge.accepts(joint.join(contents)):
            return True
    elif re.fullmatch(r"[\d.,]+", contents[0]) and (unit := _unit_outside(text[run[0].end : run[0].end + 40])):
        return judge.accepts(f"{contents[0]} {unit}")
    return all(
        _judge_text(content, judge, nested=True)
        if box.opener == "<answer>" and not nested and (len(content) > 60 or "\\boxed" in content)
        else judge.enclosed(content)
        for box, content in zip(run, contents, strict=True)
    )


def _unit_outside(tail: str) -> str:
    """The unit in `\\boxed{12} cm.`"""
    unit = re.split(r"[.,;\n]", tail, maxsplit=1)[0]
    if not unit.strip("$\\)] ") or len(unit) > 30:
        return ""
    unit = plain(unit.replace("$", ""))
    name = unit_name(unit)
    return unit if name and is_measure(name) else ""


def _stands(verdict: bool, tail: str, judge: Judge) -> bool:
    """The verdict on a marked answer, once the text after it has had its say."""
    if len(tail) < 4:
        return verdict
    correction = CORRECTION.search(tail)
    if correction and not _LOOKING_BACK.search(tail, 0, correction.start()):
        afterthought = tail[correction.start() :]
        retracted = _RETRACTED.search(afterthought)
        if retracted or not (_CONFIRMED.search(afterthought) or _SMALL_TALK.match(afterthought)):
            revised = judge.passage(afterthought)
            if retracted or revised is not None:
                return bool(revised)
    if not verdict or re.match(r"[\s$\\)]*(?:is|was) (?:wrong|incorrect|not\b)", tail):
        return False
    for sentence in sentences(tail[:300])[:2]:
        offer = ALTERNATIVE.search(sentence)
        if offer and (judge.find is not find_names or len(sentence) < 60) and judge.sentence(sentence) is False:
            return False
    return True
