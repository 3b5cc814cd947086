"""Runs a command until it ends or our parent does, killed or not: `python -m verimill.flows.tethered COMMAND...`."""

import os
import signal
import subprocess
import sys
import threading


def main() -> None:
    if os.fork():  # Ray kills an ending actor's own children, which would orphan the command
        return
    os.setsid()  # the command's own children go with it

    def end_all() -> None:
        os.killpg(0, signal.SIGKILL)

    def follow_parent() -> None:
        sys.stdin.buffer.read()  # returns when the parent closes the pipe, or is killed
        end_all()

    threading.Thread(target=follow_parent, daemon=True).start()
    try:
        subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, check=False)
    except OSError as error:
        print(f'Cannot start {sys.argv[1]}: {error}. Each node needs it: uv tool install "vllm<0.36"', flush=True)
    end_all()


if __name__ == "__main__":
    main()
