import json
import subprocess
import sys

LISTENERS = """
import json, psutil, ray
from verimill.flows.services import services

with services():
    ours = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [each for process in ours for each in process.net_connections()]
    print(json.dumps([each.laddr.ip for each in sockets if each.status == "LISTEN"]))
"""


def test_a_program_that_imported_ray_first_still_listens_on_loopback_only(clean_env):
    env = {name: value for name, value in clean_env.items() if not name.startswith("RAY_")}
    addresses = json.loads(subprocess.check_output([sys.executable, "-c", LISTENERS], env=env).splitlines()[-1])
    assert len(addresses) > 3 and set(addresses) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
