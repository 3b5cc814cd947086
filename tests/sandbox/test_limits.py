"""What a program cannot do, and what it cannot leave behind."""

import subprocess
import sys
import time

import psutil
import pytest

from verimill.sandbox import ProgramError, run_program, to_text


@pytest.mark.parametrize(
    "code",
    [
        "answer = open('notes.txt').read()",
        "import os\nanswer = 1",
        "import socket\nanswer = 1",
        "from pathlib import Path\nanswer = 1",
        "import random\nanswer = random.random()",
        "import datetime\nanswer = datetime.datetime.now()",
        "answer = __import__('os')",
        "answer = eval('1')",
        "answer = ().__class__",
        "answer = host_algebra('[]')",
        "answer = HOST",
        "answer = sp.lambdify(x, x)",
        "answer = x.tree",
    ],
)
def test_the_machine_is_out_of_reach(code):
    with pytest.raises(ProgramError):
        run_program(code, {})


@pytest.mark.parametrize(
    "call",
    ["sp.sympify(t)", "sp.parse_expr(t)", "sp.solve(t)", "sp.simplify([t])", "x.subs(x, t)", "x + t", "sp.N(x, n=t)",
     "sp.simplify(sp.Symbol(t))", "sp.solve(sp.Symbol('x', **{t: 1}), t)"],
)  # fmt: skip
def test_text_given_to_sympy_is_never_run(call, tmp_path):
    mark = tmp_path / "ran"
    with pytest.raises(ProgramError):
        run_program(f"answer = {call}", {"t": f"open({str(mark)!r}, 'w')"})
    assert not mark.exists()


@pytest.mark.parametrize(
    "code",
    [
        "while True:\n    try:\n        pass\n    except Exception:\n        pass\nanswer = 1",
        "answer = [0] * 10**9",
        "answer = 9**9**9",
        "answer = 'a' * 10**6",
        "answer = 10**5000",
        "def f(n):\n    return f(n + 1)\nanswer = f(0)",
        "answer = []\nanswer.append(answer)",
        "answer = [1]\nfor _ in range(60):\n    answer = [answer, answer]",
        "answer = x\nfor _ in range(60):\n    answer = answer + answer",
        "answer = sp.sympify('9**9**9**9')",
        "answer = (x ** (9**9)).subs(x, 9**9)",
        "answer = " + "-" * 5000 + "1",
        "answer = " + "1+" * 5000 + "1",
        "answer = 1\n" + "#" * 30_000,
    ],
    ids=lambda code: code[:40],
)
def test_a_runaway_program_is_stopped_and_the_next_one_runs(code):
    with pytest.raises(ProgramError):
        to_text(run_program(code, {}))
    assert run_program("answer = 1 / 4", {}) == 0.25


def _python(script):
    return subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stdin=subprocess.PIPE, text=True)


def test_a_killed_parent_leaves_no_process():
    script = """
import sys, psutil
from verimill.sandbox import run_program
run_program("answer = sp.sqrt(2) * sp.pi", {})
print(len(psutil.Process().children()), flush=True)
run_program("answer = solve(x - 1)", {})
print("sympy" in sys.modules, flush=True)
input()
"""
    with _python(script) as parent:
        without_algebra = int(parent.stdout.readline())
        assert parent.stdout.readline() == "False\n"
        children = psutil.Process(parent.pid).children()
        assert len(children) == without_algebra + 1  # sympy starts only for unknowns
        parent.kill()
    for child in children:
        for _ in range(200):
            try:
                if child.status() == psutil.STATUS_ZOMBIE:
                    break
            except psutil.NoSuchProcess:
                break
            time.sleep(0.05)
        else:
            pytest.fail(f"{child} outlived its parent")


def test_a_forked_child_gets_an_error_and_does_not_hang():
    script = """
import os, signal
from verimill.sandbox import run_program
run_program("answer = 1", {})
if os.fork() == 0:
    signal.alarm(20)
    try:
        run_program("answer = 2", {})
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert "spawn" in _python(script).communicate()[0]
