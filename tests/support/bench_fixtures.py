import os
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from scenario.bench import system
from tests.support.lab import Lab
from tests.support.rig import SCENARIO, Device, eventually, free_port, listens

SSHD_CONFIG = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
PasswordAuthentication no
KbdInteractiveAuthentication no
PidFile none
StrictModes no
Banner {folder}/banner
SetEnv PATH={path}
AcceptEnv WITHOUT_AGENT
ForceCommand echo Welcome; test -z "$WITHOUT_AGENT" || PATH=/none; eval "$SSH_ORIGINAL_COMMAND"
"""
SSH_CONFIG = """
Host closed
    Port {closed_port}
Host stranger
    IdentityFile {folder}/stranger
Host impostor
    UserKnownHostsFile {folder}/other_hosts
Host unknown
    UserKnownHostsFile /dev/null
Host tmux
    RemoteCommand tmux attach
    RequestTTY force
Host bare
    SetEnv WITHOUT_AGENT=1
Host * !stranger
    IdentityFile {folder}/user
Host *
    HostName 127.0.0.1
    Port {port}
    HostKeyAlias rig
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile {folder}/known_hosts
    GlobalKnownHostsFile /dev/null
"""


@pytest.fixture
def device():
    """Make devices that are unplugged when the test ends."""
    made = []
    yield lambda *behave: made.append(Device(*behave)) or made[-1]
    for each in made:
        each.unplug()


@pytest.fixture
def bench_name():
    """Make names whose locks no other test on this host holds."""
    suffix = os.urandom(4).hex()
    yield lambda name="rig": f"{name}-{suffix}"
    for lock in system.SHARED_FOLDER.glob(f"scenario-bench-*-{suffix}.lock"):
        lock.unlink()


@pytest.fixture
def lab(tmp_path, device, bench_name):
    with Lab(tmp_path, device, bench_name) as made:
        yield made


@pytest.fixture(scope="session", autouse=True)
def _children_heed_ctrl_c():
    """A shell's background job ignores SIGINT, and so would every run that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def closed_port():
    """Bound but not listening, so that no other test's server gets it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session")
def sshd(need, tmp_path_factory, closed_port):
    """An OpenSSH server on loopback with throw-away keys. Gives a folder with an `ssh` for it."""
    folder, port = tmp_path_factory.mktemp("sshd"), free_port()
    for key in ("host", "user", "stranger"):
        keygen = [need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
        subprocess.run(keygen, check=True)
    path = f"{Path(SCENARIO).parent}:{os.defpath}"
    files = {
        "sshd_config": SSHD_CONFIG.format(folder=folder, port=port, path=path),
        "ssh_config": SSH_CONFIG.format(folder=folder, port=port, closed_port=closed_port),
        "known_hosts": "rig " + (folder / "host.pub").read_text(),
        "other_hosts": "rig " + (folder / "stranger.pub").read_text(),
        "banner": "Authorised use only\n",
        "ssh": f'#!/bin/sh\nexec {need("ssh")} -F {shlex.quote(str(folder))}/ssh_config "$@"\n',
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "ssh").chmod(0o755)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # the service would have made it
    command = [need("sshd"), "-D", "-f", folder / "sshd_config", "-E", folder / "log"]
    with subprocess.Popen(command) as server:
        try:
            eventually(lambda: listens(port))
            yield folder
        finally:
            server.terminate()


@pytest.fixture
def ssh(sshd, monkeypatch):
    """Make `ssh` reach that server: as `rig`, or with a fault under the names in SSH_CONFIG."""
    monkeypatch.setenv("PATH", f"{sshd}{os.pathsep}{os.environ['PATH']}")
