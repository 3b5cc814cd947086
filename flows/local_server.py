"""The process behind a local Prefect server: `python -m verimill.flows.local_server SOCKET_FD`."""

import asyncio
import gc
import os
import socket
import sqlite3
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path


def _die_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent closes the pipe, or is killed
    os._exit(0)


def _prepare_database() -> None:
    """Migrating an empty database takes seconds, so a throwaway one starts as a copy of a cached one."""
    import platformdirs
    import prefect
    from prefect.server.database import provide_database_interface

    from verimill.store.folder import Folder

    database = Path(os.environ["PREFECT_SERVER_DATABASE_CONNECTION_URL"].partition(":///")[2])
    cache, name = Folder(platformdirs.user_cache_dir("verimill")), f"prefect-{prefect.__version__}.db"
    with suppress(OSError, sqlite3.Error):  # without a cache, the server migrates by itself
        if cache.exists(name):
            database.write_bytes(cache.read(name))
            return
        asyncio.run(provide_database_interface().create_db())
        with closing(sqlite3.connect(database)) as migrated:
            migrated.execute("pragma wal_checkpoint(truncate)")
        cache.write(name, database.read_bytes())


def main() -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    gc.disable()  # a quarter of the start would go on collecting among objects that all stay

    import uvicorn
    from prefect.server.api.server import create_app

    from verimill.flows.servers import prefect_is_private

    if private := prefect_is_private():
        _prepare_database()
    # Nobody can look at a private server, so it goes without the services that record tasks and events.
    config = uvicorn.Config(create_app(ephemeral=private, webserver_only=private, final=True), log_level="error")
    gc.freeze()
    gc.enable()
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
