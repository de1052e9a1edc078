"""Azure Blob Storage and Data Lake Storage."""

import os
from urllib.parse import urlsplit

from pyarrow import fs

from regretlab.errors import InputError
from regretlab.ingest.stores.objects import ObjectStore, checked_endpoint

CONNECTION = "AZURE_STORAGE_CONNECTION_STRING"
# By the name that a connection string gives it, the variables that may hold a setting instead.
VARIABLES = {
    "accountname": ("AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"),
    "accountkey": ("AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"),
    "sharedaccesssignature": ("AZURE_STORAGE_SAS_TOKEN",),
}
DENIED = r"\] 40[13] "
REMEDIES = {
    "NO_SUCH_BUCKET|ContainerNotFound": "There is no such container at {endpoint}.",
    "BlobArchived": "The blob is archived. Restore it, or leave it out of the logs that you name.",
    f"{DENIED}|Base64|DefaultAzureCredential": (
        f"Access was denied. Check {CONNECTION}, AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN,"
        " or run `az login` as someone with the role Storage Blob Data Reader."
    ),
    "does not exist|BlobNotFound": "It was deleted while it was being read. Run again.",
    "ServerBusy": "The store is throttling requests. Run again later.",
    "connection|resolve": "Cannot reach {endpoint}. Check the network and the account's name.",
    r"\] 5\d\d ": "The store at {endpoint} has a fault of its own. Run again later.",
    "": "Check the address.",
}


class Azure(ObjectStore):
    """With the key or signature in the environment, or else Azure's default credentials."""

    example = "abfs://container@account.dfs.core.windows.net/prefix"
    remedies, denied = REMEDIES, DENIED
    error_sign = "Azure Error"
    version_headers = ("ETag", "Last-Modified")

    def connect(self, bucket: str) -> tuple[fs.FileSystem, str]:
        settings = _settings()
        account = _account(bucket, settings)
        suffix = settings.get("endpointsuffix", "core.windows.net")
        address = settings.get("blobendpoint", f"https://{account}.blob.{suffix}")
        endpoint = checked_endpoint(address, f"BlobEndpoint in {CONNECTION}")
        scheme, host, path, *_ = urlsplit(endpoint)
        # The client puts the account before a host that starts with a dot, and after any other.
        if not path and host.startswith(f"{account}."):
            host = host.removeprefix(account)
        elif path != f"/{account}":
            raise InputError(f"BlobEndpoint must name the account {account}, unlike {endpoint}.")
        key, signature = settings.get("accountkey"), settings.get("sharedaccesssignature")
        client = fs.AzureFileSystem(
            account,
            account_key=key,
            sas_token=f"?{signature.lstrip('?')}" if signature and not key else None,
            blob_storage_authority=host,
            dfs_storage_authority=host.replace(".blob.", ".dfs.", 1),
            blob_storage_scheme=scheme,
            dfs_storage_scheme=scheme,
        )
        return client, endpoint


def _settings() -> dict[str, str]:
    if text := os.environ.get(CONNECTION):
        pairs = (part.strip().partition("=") for part in text.split(";"))
        settings = {name.lower(): value for name, _, value in pairs if value}
        if not settings.keys() & {"accountkey", "sharedaccesssignature"}:
            raise InputError(f"{CONNECTION} needs an AccountKey or a SharedAccessSignature.")
        return settings
    return {
        setting: value
        for setting, names in VARIABLES.items()
        for name in reversed(names)
        if (value := os.environ.get(name))
    }


def _account(bucket: str, settings: dict[str, str]) -> str:
    """One account's credentials are never sent to another."""
    named, configured = bucket.partition("@")[2].partition(".")[0], settings.get("accountname")
    if named and configured and named != configured:
        raise InputError(
            f"{bucket} is in the Azure account {named}, but {CONNECTION} or AZURE_STORAGE_ACCOUNT"
            f" is for {configured}. Change or unset it."
        )
    if account := named or configured:
        return account
    raise InputError(
        f"Name the Azure account of {bucket}: write {Azure.example}, or set AZURE_STORAGE_ACCOUNT."
    )
