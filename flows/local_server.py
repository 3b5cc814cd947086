"""The process behind a local Prefect server: `python -m verimill.flows.local_server SOCKET_FD`."""

import os
import socket
import sys
import threading


def _die_with_parent() -> None:
    sys.stdin.buffer.read()  # returns when the parent closes the pipe, or is killed
    os._exit(0)


def main() -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()

    import uvicorn
    from prefect.server.api.server import create_app

    from verimill.flows.services import prefect_is_private

    config = uvicorn.Config(create_app(ephemeral=prefect_is_private(), final=True), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
