"""A real S3 server, SeaweedFS, on loopback."""

import json
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

from pyarrow import fs

HOST = "127.0.0.1"
REGION = "us-east-1"
# By key id; each secret is the id and "-secret".
RIGHTS = {"admin": ["Admin", "Read", "Write", "List"], "lister": ["List"], "outsider": ["Read:x"]}
LISTENERS = [
    f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


def free_ports(count):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


@contextmanager
def serve(weed, folder):
    """Yields the endpoint and a client with every right."""
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": f"{key}-secret"}]}
        | {"actions": actions}
        for key, actions in RIGHTS.items()
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = dict(zip(LISTENERS, free_ports(len(LISTENERS)), strict=True))
    command = [
        *(weed, "-logtostderr", "server", "-dir=.", "-s3", "-s3.config=s3.json"),
        *(f"-ip={HOST}", f"-ip.bind={HOST}", f"-s3.ip.bind={HOST}", "-s3.port.iceberg=0"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=64", "-volume.max=64", "-volume.minFreeSpace=0"),
        "-master.raftHashicorp",  # it elects itself in a second or two
        *(f"{option}={port}" for option, port in ports.items()),
    ]
    endpoint = f"http://{HOST}:{ports['-s3.port']}"
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        try:
            yield endpoint, _await_client(server, endpoint, folder / "log")
        finally:
            server.kill()
            server.wait()


def _await_client(server, endpoint, log):
    client = fs.S3FileSystem(
        access_key="admin",
        secret_key="admin-secret",
        region=REGION,
        endpoint_override=endpoint,
        allow_bucket_creation=True,
    )
    deadline = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < deadline:
        try:
            client.create_dir("bandit")
            client.open_output_stream("bandit/ready").close()
            return client
        except OSError:
            time.sleep(0.2)
    raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")


@contextmanager
def closed_port():
    """An endpoint that is held, so that nothing else answers there, and refuses connections."""
    with socket.socket() as held:
        held.bind((HOST, 0))
        yield f"http://{HOST}:{held.getsockname()[1]}"
