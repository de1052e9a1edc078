"""Emulators of Google Cloud Storage and Azure, on loopback and with no real credentials."""

import base64
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
import requests
from pyarrow import fs

from tests.input.seaweed import HOST, free_ports

ACCOUNT, KEY = "shop", base64.b64encode(b"a key for the emulator").decode()


@contextmanager
def google(folder):
    """Yields the bucket's address, a function that stores an object, and the settings to use."""
    (port,) = free_ports(1)
    endpoint = f"http://{HOST}:{port}"
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", "--in-memory"]
    command += ["--host", HOST, "--port", str(port), "--default-bucket", "bandit"]

    def put(key, content):
        with requests.Session() as session:
            session.trust_env = False  # no proxy
            address = f"{endpoint}/upload/storage/v1/b/bandit/o"
            options = {"uploadType": "media", "name": key}
            headers = {"Content-Type": "application/octet-stream"}
            session.post(address, content, params=options, headers=headers).raise_for_status()

    with _serving(command, folder, port):
        yield "gs://bandit", put, {"STORAGE_EMULATOR_HOST": endpoint}


@contextmanager
def azure(folder):
    """As `google`."""
    azurite = shutil.which("azurite-blob") or pytest.skip("Azurite is not on PATH")
    (port,) = free_ports(1)
    command = [azurite, "--blobHost", HOST, "--blobPort", str(port), "--inMemoryPersistence"]
    command += ["--disableTelemetry", "--skipApiVersionCheck", "--silent"]

    def put(key, content):
        with client.open_output_stream(f"bandit/{key}", compression=None) as stream:
            stream.write(content)

    with _serving(command, folder, port, AZURITE_ACCOUNTS=f"{ACCOUNT}:{KEY}"):
        client = fs.AzureFileSystem(
            ACCOUNT,
            account_key=KEY,
            blob_storage_authority=f"{HOST}:{port}",
            dfs_storage_authority=f"{HOST}:{port}",
            blob_storage_scheme="http",
            dfs_storage_scheme="http",
        )
        client.create_dir("bandit")
        endpoint = f"http://{HOST}:{port}/{ACCOUNT}"
        settings = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={endpoint}"
        address = f"abfss://bandit@{ACCOUNT}.dfs.core.windows.net"
        yield address, put, {"AZURE_STORAGE_CONNECTION_STRING": settings}


@contextmanager
def _serving(command, folder, port, **environment):
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=log, stderr=log
        )
        try:
            deadline = time.monotonic() + 90
            while not _is_listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"No emulator started:\n{(folder / 'log').read_text()}")
                time.sleep(0.1)
            yield
        finally:
            server.kill()
            server.wait()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
