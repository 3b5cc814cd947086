"""Runs the services of docker-compose.yml without containers, builds on them, and loses a Ray node on the way.

    sudo python -m benchmarks.cluster

Each service gets its own network, process, mount and host-name namespaces, on a bridge with no route out, and runs the
compose file's own command and environment. It needs the extra `s3`, and on PATH: docker-compose, postgres, initdb,
weed, ip and unshare. The teacher is simulated.
"""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
SEEDS = 8
OUT = "s3://verimill/run"
_US = "10.77.0.1"
_KEY = "sk-cluster-0123456789abcdef"

# What the image's entry point does.
_POSTGRES = """
    echo "$POSTGRES_PASSWORD" > /tmp/password
    as() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
    as initdb -D /tmp/data -U "$POSTGRES_USER" --pwfile /tmp/password -A scram-sha-256 -E UTF8 --no-sync
    echo "create database $POSTGRES_USER" | as postgres --single -D /tmp/data postgres
    echo 'host all all all scram-sha-256' >> /tmp/data/pg_hba.conf
    as postgres -D /tmp/data -h '*' -k /tmp
"""


class Stack:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.running = scratch, dict[str, subprocess.Popen[bytes]]()
        subprocess.run([ROOT / "deploy/make-env"], cwd=scratch, check=True)
        compose = ["docker-compose", "-f", str(ROOT / "docker-compose.yml"), "--env-file", str(scratch / ".env")]
        config = subprocess.check_output(
            [*compose, "--profile", "gpu", "config", "--format", "json"], env=os.environ | {"OPENAI_API_KEY": _KEY}
        )
        self.services: dict[str, Any] = json.loads(config.replace(b"$$", b"$"))["services"]
        self.services["ray-worker-2"] = self.services["ray-worker"]
        self.addresses = {name: f"10.77.0.{number}" for number, name in enumerate(self.services, 2)}
        hosts = scratch / "hosts"
        hosts.write_text("127.0.0.1 localhost\n" + "".join(f"{ip} {name}\n" for name, ip in self.addresses.items()))
        _sh(f"mount --bind {hosts} /etc/hosts; mount -t tmpfs run /run; ip link set lo up")
        _sh(f"ip link add switch type bridge; ip addr add {_US}/24 dev switch; ip link set switch up")

    def start(self, name: str) -> None:
        service, own = self.services[name], self.scratch / name
        _sh(f"ip netns add {name}; ip link add v-{name} type veth peer name eth0 netns {name}")
        _sh(f"ip link set v-{name} master switch up; ip -n {name} addr add {self.addresses[name]}/24 dev eth0")
        _sh(f"ip -n {name} link set eth0 up; ip -n {name} link set lo up; mkdir -p {own}/srv; mkdir -m 1777 {own}/tmp")
        command = shlex.join([*(service.get("entrypoint") or ()), *(service.get("command") or ())]) or _POSTGRES
        seeds = f"mount --bind {self.scratch}/seeds /mnt;" if name == "worker" else ""
        inside = (
            f"hostname {name}; {seeds} mount --bind {own}/srv /srv; mount --bind {own}/tmp /tmp; cd /srv; {command}"
        )
        env = {"PATH": f"{ROOT}/deploy:{os.environ['PATH']}", "HOME": "/srv", "DO_NOT_TRACK": "1"}
        apart = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--uts"]
        with (own / "log").open("wb") as log:
            self.running[name] = subprocess.Popen(
                ["ip", "netns", "exec", name, *apart, "sh", "-ec", inside],
                env=env | service["environment"],
                stdout=log,
                stderr=log,
            )

    def wait(self, what: str, ready: Callable[[], object]) -> None:
        while not ready():
            for name, process in self.running.items():
                if process.poll() is not None:
                    sys.exit(f"{name} ended:\n{self.log(name)[-3000:]}")
            time.sleep(1)
        print(f"ok: {what}", flush=True)

    def wait_healthy(self, name: str) -> None:
        check = ["ip", "netns", "exec", name, *self.services[name]["healthcheck"]["test"][1:]]
        self.wait(f"{name} is healthy", lambda: not subprocess.run(check, capture_output=True).returncode)

    def log(self, name: str) -> str:
        return (self.scratch / name / "log").read_text(errors="replace")

    def stop(self) -> None:
        for process in self.running.values():
            process.kill()
            process.wait()


def _sh(commands: str) -> None:
    subprocess.run(["sh", "-ec", commands], check=True)


def bring_up(stack: Stack) -> None:
    for name in ("postgres", "s3", "ray-head"):
        stack.start(name)
    stack.wait_healthy("postgres")
    stack.start("prefect")
    stack.wait_healthy("s3")
    stack.start("bucket")
    if stack.running.pop("bucket").wait():
        sys.exit(stack.log("bucket"))
    for name in ("ray-head", "ray-worker", "ray-worker-2"):
        if name not in stack.running:
            stack.start(name)
        stack.wait(f"{name} is up", lambda name=name: "Ray runtime started" in stack.log(name))  # type: ignore[misc]
    stack.wait_healthy("prefect")
    stack.start("worker")
    stack.wait("the worker serves", lambda: all(said in stack.log("worker") for said in ("Serving", "runtime started")))


def rehearse(stack: Stack) -> None:
    from tests.runs import rows, run_stages
    from tests.simulated.server import Server
    from tests.simulated.teacher import Teacher, numbers_only
    from tests.simulated.world import write_seeds

    seeds, tables = write_seeds(stack.scratch / "seeds", SEEDS)
    teacher, solving = Teacher(tables, misread=0.2, refuter_slip=0.2), threading.Event()
    bring_up(stack)
    os.environ |= stack.services["bucket"]["environment"] | {"OPENAI_API_KEY": _KEY}
    os.environ |= {"HOME": str(stack.scratch), "DO_NOT_TRACK": "1"}

    import httpx
    from prefect.client.orchestration import get_client

    import verimill
    from verimill.store.query import connect, stream
    from verimill.store.run import Run

    for url in ("http://prefect:4200/api/admin/version", "http://s3:8333/verimill"):
        assert httpx.get(url).status_code in (401, 403), f"{url} is open"
    print("ok: Prefect and S3 refuse a caller without credentials")

    def lose_a_node(asked: Any) -> Any:
        if asked.shape == "Solved" and not solving.is_set():
            solving.set()
            victim = next(name for name in ("ray-worker", "ray-worker-2") if _solves(stack.running[name].pid))
            stack.running.pop(victim).kill()
            _sh(f"ip link set v-{victim} down")
            print(f"ok: {victim} was killed in the middle of solving", flush=True)
        return teacher(asked)

    server = Server(lose_a_node, key=_KEY)
    server.host = _US
    with server, get_client(sync_client=True) as client:

        def deploy(name: str, **parameters: Any) -> None:
            stack.wait(
                f"{name} is offered", lambda: any(name.endswith(each.name) for each in client.read_deployments())
            )
            run = client.create_flow_run_from_deployment(client.read_deployment_by_name(name).id, parameters=parameters)
            stack.wait(f"{name} has ended", lambda: client.read_flow_run(run.id).state.is_final())
            state = client.read_flow_run(run.id).state
            assert state.name == "Completed", f"{state}\n{stack.log('worker')[-3000:]}"

        def table(name: str) -> list[Any]:
            with connect(Run.open(OUT)) as db:
                return list(stream(db, f"from {name} order by id"))

        flags = server.flags | {"concurrency": 1}
        deploy("verimill-run/build", seeds="/mnt", out=OUT, teacher=flags, settings=numbers_only())
        paid = [asked.body["seed"] for asked in server.asked]
        run_stages("run", seeds.parent, stack.scratch / "calm", numbers_only(), **server.flags)
        calm = {name: rows(stack.scratch / "calm", name) for name in ("sft", "rl", "traces")}

        def same() -> bool:
            unplaced = {"source": None}
            return all([a | unplaced for a in table(name)] == [b | unplaced for b in calm[name]] != [] for name in calm)

        assert same()
        print(f"ok: the rows of a calm run; {len(paid) - len(set(paid))} of {len(paid)} calls were paid twice")

        deploy("verimill-backfill/backfill", out=OUT, rows={"where": "seed_id = 'seed-1'"}, teacher={"model": "other"})
        assert not same()
        verimill.restore(OUT)
        assert same()
        print("ok: a backfill on the cluster, and its restore")
        stack.wait("every task run is final", lambda: all(task.state.is_final() for task in client.read_task_runs()))

    found = subprocess.run(["grep", "-rlF", "-D", "skip", _KEY, stack.scratch], capture_output=True, text=True)
    assert not found.stdout, found.stdout
    print("ok: the teacher's key is in no file of Ray, Prefect, Postgres or S3")


def _solves(pid: int) -> bool:
    import psutil

    with contextlib.suppress(psutil.Error):
        return any("ray::solve" in " ".join(each.cmdline()) for each in psutil.Process(pid).children(recursive=True))
    return False


def main() -> None:
    if sys.argv[1:] != ["--inside"]:
        unshare = shutil.which("unshare") or sys.exit("This needs unshare.")
        os.execv(unshare, [unshare, "--net", "--mount", sys.executable, "-m", "benchmarks.cluster", "--inside"])
    with tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as scratch:  # each has its own /tmp
        stack = Stack(Path(scratch))
        try:
            rehearse(stack)
        finally:
            stack.stop()


if __name__ == "__main__":
    main()
