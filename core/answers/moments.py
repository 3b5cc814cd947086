"""Reads dates and times of day."""

import re
from datetime import datetime

from verimill.answers.labels import MONTHS
from verimill.answers.values import Moment

_MONTH = "(?:" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS.split()) + r"|sept)\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_DATE = (
    rf"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? )?(?:{_MONTH} {_DAY}(?:,? \d{{4}})?|{_MONTH},? \d{{4}}"
    rf"|{_DAY}(?: of)?[ -]{_MONTH}(?:,?[ -]\d{{4}})?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d"
    r"|\d{4}[-/]\d\d?[-/]\d\d?|\d{4}年\d\d?月(?:\d\d?[日号])?)"
)
_TIME = (
    r"(?:(?P<part>half|quarter|1/4|\d\d?(?: minutes)?) (?P<way>past|after|(?:(?<=[a-z] )|(?<=/4 ))to) )?"
    r"(?P<hour>\d\d?)(?:(?: ?: ?|\.(?=\d\d ?[ap]))(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)? ?(?P<sharp>o'clock ?)?"
    r"(?P<half>[ap]\.? ?m\b\.?|in the (?:morning|afternoon|evening)|at night|noon|midnight)?"
)
_WHOLE_DATE = re.compile(rf"(?:the )?{_DATE}", re.I)
_WHOLE_TIME = re.compile(_TIME, re.I)
_HAN_TIME = re.compile(r"(上午|早上|下午|晚上)? ?(\d\d?)(?:[点时:](\d\d?)分?|点(半)?)")
_CLOCK = (
    r"\d\d?(?:[:.][0-5]\d){0,2} ?(?:[ap]\.?m\b\.?|o'clock|in the (?:morning|afternoon|evening)|at night)"
    r"|\d\d?(?::[0-5]\d){1,2}|noon|midnight"
)
MOMENT = re.compile(rf"(?<![\w/:])(?:{_DATE}|(?:half|quarter) (?:past|to) \d\d?|{_CLOCK})(?![\d/:])", re.I)


def read_time(text: str) -> Moment | None:
    text = text.lower()
    if han := _HAN_TIME.fullmatch(text):
        period = {"上午": "am", "早上": "am", None: ""}.get(han[1], "pm")
        text = f"{han[2]}:{han[3] or (30 if han[4] else 0):0>2} {period}".strip() if han[1] or "点" in text else text
    time = _WHOLE_TIME.fullmatch(f"12 {text}" if text in ("noon", "midnight") else text)
    if not time or not any(time.group("part", "minute", "sharp", "half")):
        return None
    hour, half = int(time["hour"]), time["half"]
    if hour > 24:
        return None
    half_known = bool(half) or hour > 12 or hour == 0
    if half and hour <= 12:
        hour = hour % 12 + (0 if half in ("in the morning", "midnight") or re.match(r"a\W*m", half) else 12)
    minutes = hour * 60 + int(time["minute"] or 0)
    if part := time["part"]:
        offset = {"half": 30, "quarter": 15, "1/4": 15}.get(part) or int(part.split()[0])
        minutes += -offset if time["way"] == "to" else offset
    return Moment(seconds=(minutes * 60 + int(time["second"] or 0)) % 86_400, half_known=half_known)


def read_date(text: str) -> Moment | None:
    """A date, with None for the fields that it leaves out. `03/07/2017` is in March."""
    if not _WHOLE_DATE.fullmatch(text):
        return None
    from dateutil.parser import parse

    text = re.sub("(?i)^the |[日号]", "", re.sub("[年月]", "-", text)).rstrip("-")
    try:
        # A field that follows the default was not in the text.
        first, second = (parse(text, default=datetime(year, n, n)) for year, n in ((2000, 1), (2004, 3)))
    except ValueError:
        return None
    year, month, day = (a if a == b else None for a, b in zip(first.timetuple()[:3], second.timetuple(), strict=False))
    return Moment(date=(year, month, day))
