"""Works out which value running text commits to."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from verimill.answers.mentions import EMPHASISED, Finder, Mention, find_names
from verimill.answers.parse import APPROXIMATELY, MAX_ANSWER_CHARS
from verimill.answers.text import BOLD, plain
from verimill.answers.words import with_digits

_SENTENCES_READ = 12

REFUSAL = re.compile(
    r"\b(?:can ?not|can't|could not|couldn't|unable to|impossible to|not possible to|no way to|hard to)(?: \w+ly)? "
    r"(?:be )?(?:answer|determin|tell|see|say|solv|provide|help|calculat|comput|view|read|identif|know|find|work)"
    r"|\b(?:not|n't)(?: \w+)? (?:enough|sufficient) (?:info|data|context|detail)|insufficient (?:info|data)"
    r"|\bI (?:do not|don't) know|\b(?:I'm|I am) (?:not sure|unsure)|please (?:provide|upload|share)|no idea"
    r"|无法(?:确定|回答|判断|计算)|不能确定",
    re.I,
)
CORRECTION = re.compile(
    r"\b(?:wait|actually|correction|oops|sorry|scratch that|I mean|my mistake|let me (?:re|correct)"
    r"|(?:up)?on (?:second thought|a second look|closer \w+|reflection)"
    r"|I (?:made a mistake|misread|miscounted|was wrong|missed|forgot)"
    r"|that(?:'s| is| was) (?:wrong|incorrect|not right))|(?<=\d)\.+ no[,:]|不对|等等|更正",
    re.I,
)
ALTERNATIVE = re.compile(
    r"(?:^|(?<=[.,;(] )|(?<=\())\W{0,4}(?:or|alternatively|maybe|perhaps|possibly)\b"
    r"|\b(?:could|might|may) (?:also |well )?be\b|\b(?:is|are) also (?:possible|correct|valid)|也可能",
    re.I,
)
_SENTENCE_END = re.compile(
    r"\n\s*|(?<=[。！？])|(?<=\bNo\.) +(?=[A-Z])"
    r"|(?<=[.!?])(?<!\b[A-Z][a-z]\.)(?<!\.[A-Za-z]\.)(?<!approx\.)"  # abbreviations
    r"(?<!\b(?:Jan|Feb|Mar|Apr|Aug|Sep|Oct|Nov|Dec|Fig|Mrs)\.)"
    r"(?<!^1\.)(?<!\n\d\.) +(?![a-z])"  # the numbers of a list
)
_WORD = re.compile(r"(?<![\\A-Za-z])[A-Za-z]{2,}")
_WORDS_AND_SUM = re.compile(r"\n|[.:] |[\w)] [\w(]")  # as a value, all that would count is what follows the last `=`
_BULLET = re.compile(r"(?:[-*•|]|\d{1,2}[.)]) ")
_SKIPPED = re.compile(  # a table's rows, and a check of the answer
    r"(?i:check|verif\w+|to (?:check|verify))\b|"
    rf"{_BULLET.pattern}(?![^:]*(?i:total|result|sum))[^:=]{{1,30}}: \S+$|\|.*\|$"
)
_BARE = re.compile(r"(?:[-*•] |\d{1,2}[.)] )?((?:[^\s=:\u2e80-\u9fff]{1,20} ?){1,3}+)")
_CONCLUSION = re.compile(
    r"\b(?:so|therefore|thus|hence|in conclusion|consequently"
    r"|(?:which|that|this) (?:means|gives|leaves|makes|yields))\b|所以|因此|故",
    re.I,
)
_TURN = re.compile(
    rf"{_CONCLUSION.pattern}|; |\b(?:(?<!thing )but|however|actually|I mean"
    r"|(?:see|shows?|find|conclude|indicates?|clear) that)\b",
    re.I,
)
_PREMISE = re.compile(r"(?:since|because|if|when|given|as|although|while|after|with|for|at)\b.*?, (?=\D)", re.I)
_EXPLANATION = re.compile(
    r",? \(?(?:because|since|which|whereas|while|compared|followed by|rather than|instead of|that|who|when|where|if"
    r"|unlike|ahead of|(?:up|down) from)\b|, (?:not|as|with|from|and (?:the|it|this|not))\b|,? ?因为",
    re.I,
)
_ELABORATION = re.compile(
    r"(?!(?:it|that|this)(?:'s| is) \S+(?: \S+)?$)"
    r"\W*(?:note|they|these|this|that|it|its|for (?:example|comparison|reference)"
    r"|the (?:remaining|other|rest|next)|(?:in|by) (?:contrast|comparison)|I hope|hope|let me know|feel free)\b"
    r"|.*\b(?:is|was|comes) (?:a close )?(?:second|third|next)\b"
    r"|.*\brespectively\b",
    re.I,
)
_DANGLING = re.compile(
    r"(?:[,:=+(\\/-]|\b(?:the|an|and|or|but|so|is|are|of|to|we|[Tt]hen|that|with|by|be|if|I|because|which|[Ww]ait))$"
    r"|^(?:(?:Now|Next|But|Wait|Hmm),? )*[Ll]et(?: me|'s| us) (?!know)[^=:]*$"
)
_NEGATION = re.compile(
    r"(?:not|n't|\bnever|\bneither|\bnor|rather than|instead of|rules? out|eliminate|exclude|except|thing but"
    r"|不是|不等于|不选)"
    r"(?: be| equal(?: to)?| necessarily| think (?:it is|it's))? ?$",
    re.I,
)
_DISOWNED = re.compile(
    r" (?:is|are|was|would be|can be) (?:wrong|incorrect|not\b|eliminated|excluded|ruled out"
    r"|a (?:\w+ )?(?:distractor|trap))"
    r"| (?:isn't|cannot)"
)
_AFFIRMED = re.compile(r" is (?:correct|right\b(?![ -]\w)|(?:the|my) (?:\w+ )?(?:answer|option|choice))")
_UNDECIDED = re.compile(r"\b(?:otherwise|depends|depending|also (?:possible|correct|valid))\b")
_CONNECTOR = re.compile(
    r"(?:[\s,;/&().:?-]|\b(?:or|and|to|maybe|perhaps|possibly|probably|else|even|also|either|option|choice|then"
    rf"|it|is|could|might|may|be|{APPROXIMATELY})\b|或者?|和|到|至)*+",
    re.I,
)
_LEAD = re.compile(
    rf"(?:[\s\"'(:,;]|{APPROXIMATELY}|option|choice|letter|probably|clearly|therefore|either|the|选项)*+", re.I
)


def sentences(text: str) -> list[str]:
    """The sentences of `text`. Bare items on lines of their own become one list."""
    found: list[str] = []
    previous = None
    for sentence in _SENTENCE_END.split(text):
        if not (sentence := sentence.strip()) or sentence in ("\\[", "\\]", "$$", "```", "---"):
            continue
        bare = len(sentence) < 30 and not CORRECTION.search(sentence) and _BARE.fullmatch(sentence)
        if bare and previous is not None and not _ELABORATION.match(sentence):
            found[-1] = previous = f"{previous.rstrip('.,')}, {bare[1]}"
        else:
            found.append(sentence)
            previous = bare[1] if bare else None
    return found


def _readable(sentence: str) -> str:
    return with_digits(plain(sentence)) if len(sentence) <= MAX_ANSWER_CHARS else ""


@dataclass(frozen=True, slots=True)
class Judge:
    """Says whether text states the gold answer (True), another one (False) or none at all (None)."""

    accepts: Callable[[str], bool]
    find: Finder
    words: int  # in the gold answer

    def is_bare_answer(self, text: str) -> bool:
        """Whether all of `text` is the gold answer. Prose is passed over, since reading it as a value is slow."""
        if len(text) > MAX_ANSWER_CHARS or (
            "=" in text and len(text.split()) > self.words and _WORDS_AND_SUM.search(text)
        ):
            return False
        return len(_WORD.findall(text)) <= self.words + 5 and self.accepts(text)

    def enclosed(self, text: str) -> bool:
        """The content of a box, where every value counts."""
        if self.accepts(text):
            return True
        text = _readable(text)
        mentions = self.find(text)
        if not mentions or REFUSAL.search(text) or any(_is_denied(text, mention) for mention in mentions):
            return False
        return all(map(self._holds, mentions))

    def opening(self, sentence: str) -> bool | None:
        """A sentence that starts with its answer."""
        if self.is_bare_answer(sentence):
            return True
        text = _readable(sentence)
        if self.find is find_names:
            return self.sentence(sentence)
        mentions = self.find(text)
        if not mentions or not _LEAD.fullmatch(text, 0, mentions[0].start):
            return None
        if CORRECTION.search(text, mentions[0].end) and len(mentions) > 1:
            return self._choice(text, mentions, mentions[-1])
        return not _is_denied(text, mentions[0]) and self._choice(text, mentions, mentions[0])

    def sentence(self, sentence: str) -> bool | None:
        text = _readable(sentence)
        if self.find is find_names and (
            self.is_bare_answer(text) or any(map(self._holds_after_copula, self.find(text)))
        ):
            return True
        if refusal := REFUSAL.search(text):
            turn = _TURN.search(text, refusal.end())
            if not turn:  # unless "cannot be determined" is an option
                return any(
                    m.start < refusal.end() and refusal.start() < m.end and self._holds(m) for m in self.find(text)
                )
            text = text[turn.end() :]
        clause, mentions = self._main_clause(text)
        denied = [mention for mention in mentions if _is_denied(clause, mention)]
        if any(map(self._holds, denied)):
            return False
        mentions = [mention for mention in mentions if mention not in denied]
        if not mentions:
            return False if refusal else None
        bold = [_readable(span) for span in BOLD.findall(sentence)] if "**" in sentence else []
        chosen = max(reversed(mentions), key=lambda m: m.rank + EMPHASISED * (clause[m.start : m.end] in bold))
        return self._choice(clause, mentions, chosen)

    def passage(self, text: str) -> bool | None:
        """Text with no marked answer. Its conclusion counts, or else its opening answer, or else its last claim."""
        parts = sentences(text)
        if not parts:
            return None
        if len(parts) == 1 and self.is_bare_answer(parts[0]):
            return True
        if _DANGLING.search(parts[-1]) or (parts[1:] and all(part.startswith("If ") for part in parts[-2:])):
            return False
        claim = aside = None
        for sentence in reversed(parts[-_SENTENCES_READ:]):
            decisive = _CONCLUSION.search(sentence) or CORRECTION.search(sentence)
            if sentence.endswith("?") or (claim is not None and not CORRECTION.search(sentence)):
                continue
            if (verdict := self.sentence(sentence)) is None:
                continue
            if claim is not None:  # a later claim follows a correction, so the opening answer is void
                return claim
            if decisive or ALTERNATIVE.match(sentence):
                return verdict and bool(decisive)
            if _SKIPPED.match(sentence):
                continue
            if "=" not in sentence and (_ELABORATION.match(sentence) or _BULLET.match(sentence)):
                aside = verdict if aside is None else aside
            else:
                claim = verdict
        if len(parts) > 1 and self._opens_with_answer(parts[0], parts[1]) and not CORRECTION.search(text):
            opening = self.sentence(parts[0]) if "**" in parts[0] else self.opening(parts[0])
            claim = claim if opening is None else opening
        return aside if claim is None else claim

    def _opens_with_answer(self, sentence: str, following: str) -> bool:
        if re.match(r"\(?B[.)]", following) or _DISOWNED.search(sentence):  # a walk through the options
            return False
        if self.find is find_names:
            return len(sentence.split()) <= 3 and not re.match(r"(?i)sure|okay|ok\b|hmm|let|#|.*:\W*$", sentence)
        if re.search(r"\b(?:is|are) \*\*", sentence):
            return True
        return bool(re.match(r"(?i)\W*(?:yes|no|true|false)[*,.]|\(?[A-J][.)]|[^\s=]+(?: [a-z]+)?\.?$", sentence))

    def _holds(self, mention: Mention) -> bool:
        return any(map(self.accepts, mention.readings))

    def _holds_after_copula(self, mention: Mention) -> bool:
        # A name may hold words that would otherwise end the clause: "the top reply is Don't know".
        text = mention.readings[0]
        return not (_TURN.search(text) or _EXPLANATION.search(text)) and self._holds(mention)

    def _main_clause(self, text: str) -> tuple[str, list[Mention]]:
        """The part of a sentence that is neither premise nor explanation, as far as that part names a value."""
        mentions = self.find(text)
        affirmed = [mention for mention in mentions if _AFFIRMED.match(text, mention.end)]
        if affirmed and not CORRECTION.search(text) and not _UNDECIDED.search(text):
            end = affirmed[-1].end
            return text, [m._replace(rank=EMPHASISED + 1) if m.end == end else m for m in mentions if m.end <= end]
        for cut in (_after_last_turn, _after_premise, _before_explanation):
            if (part := cut(text)) != text and (found := self.find(part)):
                text, mentions = part, found
        return text, mentions

    def _choice(self, text: str, mentions: list[Mention], chosen: Mention) -> bool:
        """Judges `chosen` together with the values that are listed with it or offered instead of it."""
        first = last = mentions.index(chosen)
        while first and _joined(text, mentions[first - 1], mentions[first]):
            first -= 1
        while last + 1 < len(mentions) and _joined(text, mentions[last], mentions[last + 1]):
            last += 1
        if _UNDECIDED.search(text):
            first, last = 0, len(mentions) - 1
        together = text[mentions[first].start : mentions[last].end]
        if first < last and self.accepts(together + ")" * (together.count("(") - together.count(")"))):
            return True
        return all(map(self._holds, mentions[first : last + 1]))


def _after_last_turn(text: str) -> str:
    turns = list(_TURN.finditer(text))
    if not turns or ALTERNATIVE.search(text) or _UNDECIDED.search(text):
        return text
    return text[turns[-1].end() :].lstrip(" ,")


def _after_premise(text: str) -> str:
    premise = _PREMISE.match(text)
    return text[premise.end() :] if premise else text


def _before_explanation(text: str) -> str:
    reason = _EXPLANATION.search(text)
    hides_a_hedge = reason and re.search(r"\b(?:or|otherwise)\b", text[reason.start() :])
    return text[: reason.start()] if reason and not hides_a_hedge else text


def _is_denied(text: str, mention: Mention) -> bool:
    return bool(_NEGATION.search(text, max(0, mention.start - 24), mention.start) or _DISOWNED.match(text, mention.end))


def _joined(text: str, left: Mention, right: Mention) -> bool:
    gap = text[left.end : right.start]
    if _is_denied(text, right):
        return False
    if re.search(r"\b(?:or|could|might)\b|或", gap) and len(gap) < 60 and not re.search("than or|or equal", gap):
        return True
    return bool(_CONNECTOR.fullmatch(gap)) and not re.search(r"\bis\b", gap)
