"""Start PostgreSQL and some workers on this machine, until Ctrl-C.

python -m scripts.cluster [--workers N] [--folder DIR]
"""

import argparse
import os
import pwd
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from wiki_build.settings.workers import DATABASE_VARIABLE


class Cluster:
    """A given folder keeps the database for the next time. Without one, nothing is left."""

    def __init__(self, folder=None):
        self.folder = folder and Path(folder).resolve()
        self.workers = []
        self._programs = _postgres_programs()
        # PostgreSQL refuses to run as root.
        self._owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None

    def __enter__(self):
        with ExitStack() as stack:
            self.folder = self.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._create_database()
            with socket.create_server(("127.0.0.1", 0)) as probe:
                self._port = probe.getsockname()[1]
            password = (self.folder / "password").read_text()
            self.url = f"postgresql://wiki:{password}@127.0.0.1:{self._port}/postgres"
            stack.callback(self.stop_database)
            self.start_database()
            stack.callback(self.stop_workers)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def start_database(self):
        options = f"-h 127.0.0.1 -p {self._port} -k ''"
        self._postgres("pg_ctl", "start", "--wait", "--log", "postgres.log", "-o", options)

    def stop_database(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self._postgres("pg_ctl", "stop", "--wait", "--mode", "fast")

    def start_worker(self, **variables):
        """In an empty folder, and told only where the database is. Returns when it is ready."""
        home = Path(tempfile.mkdtemp(prefix="worker-", dir=self.folder))
        log = home / "log"
        with log.open("wb") as output:
            worker = subprocess.Popen(
                [sys.executable, "-m", "wiki_cli", "worker"],
                cwd=home,
                env=os.environ | {DATABASE_VARIABLE: self.url, "TMPDIR": str(home)} | variables,
                stdout=output,
                stderr=output,
            )
        self.workers.append(worker)
        deadline = time.monotonic() + 120
        while "The worker is ready" not in log.read_text():
            if worker.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"A worker did not start:\n{log.read_text()}")
            time.sleep(0.1)
        return worker

    def stop_workers(self):
        for worker in self.workers:
            worker.terminate()
        while self.workers:
            worker = self.workers.pop()
            try:
                worker.wait(20)
            except subprocess.TimeoutExpired:
                worker.kill()
                worker.wait()

    def _create_database(self):
        if (self.folder / "data").exists():
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(self.folder.iterdir()):
            sys.exit(f"{self.folder} holds other files. Give a new or empty folder.")
        password = self.folder / "password"
        password.touch(mode=0o600)
        password.write_text(secrets.token_hex(16))
        for path in (self.folder, password) if self._owner else ():
            os.chown(path, self._owner.pw_uid, self._owner.pw_gid)
        login = ["--username", "wiki", "--pwfile", "password", "--auth", "scram-sha-256"]
        self._postgres("initdb", *login, "--encoding", "UTF8", "--no-locale")

    def _postgres(self, program, *arguments):
        owner = self._owner
        user = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []} if owner else {}
        command = [self._programs / program, "--pgdata", self.folder / "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **user)
        if done.returncode:
            hint = f"The user nobody must be able to reach {self.folder}." if owner else ""
            sys.exit(f"{program} failed:\n{done.stdout}{done.stderr}{hint}")


def _postgres_programs():
    # Debian keeps them off the PATH.
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if found := shutil.which("initdb") or (debian and debian[-1]):
        return Path(found).resolve().parent
    sys.exit("PostgreSQL's initdb was not found. Install it, as with: apt install postgresql")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--folder", help="keeps the database; a temporary one by default")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Cluster(options.folder) as cluster:
        for _ in range(options.workers):
            print(f"A worker is ready, as process {cluster.start_worker().pid}.")
        print('Set executor = "celery" under [workers] in wiki.toml, and where you build:\n')
        print(f"export {DATABASE_VARIABLE}={shlex.quote(cluster.url)}\n")
        print("Ctrl-C stops them all.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
