"""RabbitMQ and `wiki worker`, on the loopback address and in a folder of their own."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import amqp
import pytest

from wiki_build.processes import OWN_GROUP, kill_group


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [str(each.getsockname()[1]) for each in held]


class Broker:
    def __init__(self, folder):
        self._folder, self._processes = folder, []
        self._port, self._node_port, self._names_port = free_ports(3)
        self.url = f"amqp://guest:guest@127.0.0.1:{self._port}"

    def start(self):
        # What Debian puts on the PATH would switch to the system's account and folders.
        program = shutil.which(
            "rabbitmq-server", path=f"/usr/lib/rabbitmq/bin:{os.environ['PATH']}"
        )
        if program is None:
            pytest.fail("Install RabbitMQ, as with `apt install rabbitmq-server`.")
        own = {
            "NODENAME": "test@localhost",
            "NODE_IP_ADDRESS": "127.0.0.1",
            "NODE_PORT": self._port,
            "DIST_PORT": self._node_port,
            "SERVER_ADDITIONAL_ERL_ARGS": "+S 1:1 -kernel inet_dist_use_interface {127,0,0,1}",
            "CONFIG_FILE": f"{self._folder}/rabbitmq.conf",
        }
        for name in ("MNESIA_BASE", "LOG_BASE", "ENABLED_PLUGINS_FILE", "CONF_ENV_FILE"):
            own[name] = f"{self._folder}/{name}"
        variables = {f"RABBITMQ_{name}": value for name, value in own.items()}
        # Or else Erlang would start this as a daemon, which outlives the tests.
        self._start(["epmd", "-address", "127.0.0.1", "-port", self._names_port])
        self.server = self._start(
            [program], HOME=str(self._folder), ERL_EPMD_PORT=self._names_port, **variables
        )
        while self.server.poll() is None:
            with suppress(OSError), amqp.Connection(f"127.0.0.1:{self._port}"):
                return self
            time.sleep(0.2)
        pytest.fail(self.log())

    def start_worker(self, **variables):
        command = [sys.executable, "-c", "from wiki_cli.__main__ import main; main()", "worker"]
        return self._start(command, WIKI_BROKER_URL=self.url, **variables)

    def wait_for_workers(self, count):
        with amqp.Connection(f"127.0.0.1:{self._port}") as connection:
            for _ in range(600):
                with suppress(amqp.NotFound):
                    declare, queues = connection.channel().queue_declare, ("compute", "ask")
                    if all(declare(f"wiki.{q}", True).consumer_count == count for q in queues):
                        return
                time.sleep(0.2)
        pytest.fail(self.log())

    def log(self):
        return (self._folder / "output").read_text("utf-8")

    def close(self):
        for process in self._processes:
            kill_group(process.pid)
            process.wait()

    def _start(self, command, **variables):
        with (self._folder / "output").open("ab") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            options = {"cwd": self._folder, "env": os.environ | variables, **streams, **OWN_GROUP}
            self._processes.append(subprocess.Popen(command, **options))
        return self._processes[-1]
