"""A real Dask cluster on loopback, started as the docs say."""

import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.support.rig import eventually

DASK = str(Path(sys.executable).with_name("dask"))
LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


class Cluster(ExitStack):
    def __init__(self, folder, protocol="tcp"):
        super().__init__()
        self._folder = folder
        self.scheduler = self._start(
            "Scheduler at", "scheduler", "--protocol", protocol, "--port", "0"
        )
        self.address = self.scheduler.address

    def add_worker(self, *benches, port=0):
        resources = " ".join(f"{bench}=1" for bench in benches)
        options = ("--no-nanny", "--nthreads", "1", "--worker-port", str(port))
        return self._start(
            "Registered to", "worker", self.address, "--resources", resources, *options
        )

    def _start(self, ready, *arguments):
        log = self._folder / f"dask-{len(list(self._folder.glob('dask-*')))}.log"
        with log.open("w") as output:
            command = [DASK, *arguments, *LOOPBACK]
            process = subprocess.Popen(command, cwd=self._folder, stdout=output, stderr=output)
        self.enter_context(process)
        self.callback(process.kill)
        eventually(lambda: ready in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        process.log = log
        process.address = re.search(r"(?:Scheduler|worker) at: +(\S+)", log.read_text())[1]
        return process
