"""Feeds the answer checker random and repetitive text, and reports every crash and slow check.

python -m benchmarks.fuzz_answers [SECONDS] [SEED]
"""

import contextlib
import random
import sys
import time
import traceback
from collections.abc import Iterator

from verimill.answers import ContractError, check, make_spec, reward, same

SLOW_SECONDS = 0.5
_PIECES = (
    r"\boxed{ \frac{ \frac \sqrt{ \sqrt[ \text{ \left( \right) \{ \} \pi \infty \pm \cup \in \le \circ \overline{ "
    r"\\ \, \begin{pmatrix} \end{pmatrix} \log_ \sin \binom \over & { } ( ) [ ] | $ $$ \$ ** * ^ ^{ _ ! = < > ≤ ≠ "
    "≈ + - / : , ; . ... % ° ' \" ? ~~ ` 0 1 2 9 12 000 0.5 1e99 99999999999999999999 3:45 03/07/2017 x y e a A B "
    "I (A) B. pi √ ² ½ ① <think> </think> <answer> </answer> #### or and to not is so if wait maybe between than "
    "of per square cm km m h kg hours °C dollars million one twenty hundred half third point yes no true May pm "
    "row column Answer: 答案是 十 万 分之 或 。 İ ß ٣ \x00 \ud800 😀"
)
PIECES = [*_PIECES.split(" "), " ", " ", " ", "\n", "the answer is "]
GOLDS = ["7", "0.25", "3 km", "20°C", "x^2+1", "y=2x", "(1, 2]", "{1, 2}", "2:3", "3:45 pm", "yes", "Peru", "[a, b]"]
CHOICES = [None, None, ["1", "2 cm", "x+1"], ["oak", "no", "A and B"]]


def random_text(rng: random.Random) -> str:
    return rng.choice(["", " "]).join(rng.choices(PIECES, k=rng.choice([1, 2, 3, 3, 5, 8, 13, 40])))


def hostile_texts(rng: random.Random) -> Iterator[str]:
    """Mostly short soup. One in fifty repeats a fragment up to the size limits, or far past them."""
    while True:
        text = random_text(rng)
        if rng.random() < 0.02:
            fragment = "".join(rng.choices(PIECES, k=rng.randint(1, 4)))
            text = fragment * (rng.choice([300, 980, 19_000, 1_000_000]) // len(fragment)) + rng.choice(["", text[:9]])
        yield rng.choice(["%s", "%s", "\\boxed{%s}", "The answer is %s", "\\boxed{7} %s"]) % text


def exercise(text: str, rng: random.Random) -> float:
    """Uses `text` as a response, a gold answer, an option and a question. Returns the longest CPU time."""
    gold, choices = rng.choice(GOLDS), rng.choice(CHOICES)
    calls = [
        lambda: check(text, "A" if choices else gold, choices),
        lambda: check(gold, text),
        lambda: check("It is 1.", "A", [text, gold]),
        lambda: same(text, text + " "),
        lambda: reward(text, make_spec(gold), format=rng.choice(["boxed", "tags", "line"])),
        lambda: make_spec(text, question="Round to 2 decimal places.").matches(text),
        lambda: make_spec("2.345", question=text),
    ]
    longest = 0.0
    for call in calls:
        start = time.process_time()
        with contextlib.suppress(ContractError):
            call()  # type: ignore[no-untyped-call]
        longest = max(longest, time.process_time() - start)
    return longest


def main(seconds: int = 60, seed: int = 0) -> int:
    rng = random.Random(seed)
    check("7 km", "7000 m")  # loads Pint, which the other benchmark times
    faults = count = 0
    slowest = 0.0
    for text in hostile_texts(rng):
        if time.process_time() > seconds:
            break
        count += 1
        try:
            taken = exercise(text, rng)
        except Exception:
            faults += 1
            print(f"crash on {text[:120]!a}\n{traceback.format_exc(-2)}")
            continue
        slowest = max(slowest, taken)
        if taken > SLOW_SECONDS:
            faults += 1
            print(f"{taken:.1f} s on {len(text):,} characters: {text[:60]!a}")
    print(f"{count:,} texts, {faults} faults, slowest call {slowest:.3f} CPU-s")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
