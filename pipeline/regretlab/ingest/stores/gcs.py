"""Google Cloud Storage."""

import os
from datetime import timedelta

from pyarrow import fs

from regretlab.ingest.stores.objects import ObjectStore, checked_endpoint

PATIENCE = timedelta(seconds=30)  # the client would otherwise retry for a quarter of an hour
DENIED = "^(PERMISSION_DENIED|UNAUTHENTICATED)"
REMEDIES = {
    "NO_SUCH_BUCKET|bucket does not exist": "There is no such bucket at {endpoint}.",
    f"{DENIED}|OAuth2|[Cc]redentials": (
        "Access was denied. Check GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth"
        " application-default login`, and allow storage.objects.list and storage.objects.get."
    ),
    "^NOT_FOUND": "It was deleted while it was being read. Run again.",
    "^RESOURCE_EXHAUSTED": "The store is throttling requests. Run again later.",
    "CURL error": "Cannot reach {endpoint}. Check the network.",
    "^(UNAVAILABLE|INTERNAL)": "The store at {endpoint} has a fault of its own. Run again later.",
    "": "Check the address.",
}


class GoogleCloud(ObjectStore):
    """With the application's default credentials, or else an emulator with none."""

    example = "gs://bucket/prefix"
    remedies, denied = REMEDIES, DENIED
    error_sign = "google::cloud::Status("
    version_headers = ("generation", "etag")

    def connect(self, bucket: str) -> tuple[fs.FileSystem, str]:
        emulator = os.environ.get("STORAGE_EMULATOR_HOST")
        if not emulator:
            return fs.GcsFileSystem(retry_time_limit=PATIENCE), "Google Cloud Storage"
        address = emulator if "://" in emulator else f"http://{emulator}"
        endpoint = checked_endpoint(address, "STORAGE_EMULATOR_HOST")
        scheme, _, host = endpoint.partition("://")
        client = fs.GcsFileSystem(
            anonymous=True, scheme=scheme, endpoint_override=host, retry_time_limit=PATIENCE
        )
        return client, endpoint
