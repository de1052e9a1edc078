"""Finds and reads objects on S3-compatible storage."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import pyarrow as pa
from fsspec.utils import glob_translate
from pyarrow import fs

from regretlab.errors import InputError
from regretlab.ingest.input_file import InputFile
from regretlab.ingest.stores import BOOKKEEPING, Matches, concurrently, is_hidden

SCHEME = "s3://"
SMALL_OBJECT = 1 << 20  # bytes; one request for all of it beats one for each column
DENIED = "ACCESS_DENIED|ACCESS_KEY|SIGNATURE|Token|status 40[13]"

# By a phrase of the client's message. The first that fits applies.
REMEDIES = {
    "configured region|AuthorizationHeaderMalformed|PermanentRedirect": (
        "The bucket is in another region. Set AWS_REGION."
    ),
    "NO_SUCH_BUCKET": "There is no such bucket at {endpoint}. Check its name and AWS_ENDPOINT_URL.",
    "object's (storage class|access tier)": (
        "The object is archived. Restore it, or leave it out of the logs that you name."
    ),
    # The client often loses the reason for a failed download. This one's HEAD was allowed.
    "ACCESS_DENIED during GetObject": (
        "The store lists the object but will not send it, so it is archived, or encrypted with a"
        " key that these credentials may not use. Restore it, or allow kms:Decrypt."
    ),
    "SLOW_DOWN|THROTTLING|SERVICE_UNAVAILABLE|TooManyRequests|status (429|503)": (
        "The store is throttling requests. Run again later, or with fewer --threads."
    ),
    "TIME_TOO_SKEWED": "This machine's clock is too far from the store's. Set it right.",
    r"ExpiredToken|status 400\) during (Get|Head)Object": (
        "The store refused the request, as it does when credentials have expired. Renew them."
    ),
    DENIED: (
        "Access was denied. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE,"
        " and that they allow s3:ListBucket and s3:GetObject."
    ),
    r"curlCode: (60|77)\b": (
        "The certificate of {endpoint} is not trusted. Check that the address has the name on the"
        " certificate, and set SSL_CERT_FILE to the authority that signed it."
    ),
    r"curlCode: 35\b": "{endpoint} does not answer in TLS. Check the port, and http or https.",
    r"curlCode: (18|52|56)\b": "The connection to {endpoint} broke off. Run again.",
    "NETWORK_CONN|TIMEOUT": "Cannot reach {endpoint}. Check the network and AWS_ENDPOINT_URL.",
    "does not exist|NO_SUCH_KEY": "It was deleted while it was being read. Run again.",
    # The client loses the store's answer if that is longer than the bytes that were asked for.
    "Failed to flush": "The store refused to send it. Fetch it with another client to see why.",
    "INTERNAL_FAILURE|InternalError|status 5": (
        "The store at {endpoint} has a fault of its own. Run again later."
    ),
    "": "Check the address, and that {endpoint} is an S3 service.",
}


class S3:
    """The Store that the environment's AWS settings lead to."""

    def __init__(self) -> None:
        self._client = _client()
        self._listed: dict[str, fs.FileInfo] = {}
        self._listed_prefixes: set[str] = set()

    def match(self, pattern: str, ignore: Collection[str]) -> Matches:
        path = pattern.removeprefix(SCHEME).rstrip("/")
        if re.search(r"^$|^/|^[^/]*[*?\[]", path):
            raise InputError(f"{pattern} names no bucket. Write s3://bucket/prefix.")
        with explained(pattern):
            # With a slash, a prefix needs no right but to list it.
            named = None if pattern.endswith("/") else self._client.get_file_info(path)
            is_glob = re.search(r"[*?\[]", path) and named and named.type == fs.FileType.NotFound
            root = re.split(r"/[^/]*[*?\[]", path)[0] if is_glob else path
            keys = [] if named and named.is_file and named.size else self._list(root)
            if named and named.is_file and not keys:
                self._listed[pattern] = named
                return Matches([pattern], named=True)
            if not keys and not self._has(path.partition("/")[0]):
                raise OSError("NO_SUCH_BUCKET")
        ignored = tuple(f"{one.rstrip('/')}/" for one in ignore)
        keys = [key for key in keys if not f"{key}/".startswith(ignored)]
        return _matches(keys, SCHEME + root, path.removeprefix(root).lstrip("/"))

    def describe(self, paths: Sequence[str]) -> list[InputFile]:
        return concurrently(self._describe, paths)

    def resolve(self, path: str) -> str:
        return path

    def exists(self, path: str) -> bool:
        """False, too, where the credentials reach no further than the prefix that was named."""
        if path.startswith(tuple(self._listed_prefixes)):
            return path in self._listed
        with explained(path):
            try:
                return self._has(path.removeprefix(SCHEME))
            except OSError as error:
                if re.search(DENIED, str(error)):
                    return False
                raise

    def names(self, folder: str) -> list[str]:
        with explained(folder):
            found = self._client.get_file_info(fs.FileSelector(folder.removeprefix(SCHEME), True))
        return [info.base_name for info in found if info.is_file]

    def read(self, path: str, most: int | None = None) -> bytes:
        with explained(path), self._client.open_input_file(_key(path)) as stream:
            return bytes(stream.read(most))

    def versions(self, locations: Sequence[str]) -> list[str]:
        return concurrently(self._version, locations)

    def _has(self, key: str) -> bool:
        return bool(self._client.get_file_info(key).type != fs.FileType.NotFound)

    def _list(self, root: str) -> list[str]:
        found = self._client.get_file_info(fs.FileSelector(root, True, recursive=True))
        self._listed |= {SCHEME + info.path: info for info in found}
        self._listed_prefixes.add(f"{SCHEME}{root}/")
        return [SCHEME + info.path for info in found if info.is_file]

    def _describe(self, location: str) -> InputFile:
        info = self._listed[location]
        modified = (info.mtime_ns or 0) // 1000
        version, opener = self._version(location, info.size), partial(self._open, info)
        name, failure = PurePosixPath(info.path), partial(_store_failure, location)
        return InputFile(location, name, info.size, modified, version, opener, failure)

    def _version(self, location: str, size: int | None = None) -> str:
        """A listing gives only the size and the second, which a quick overwrite can keep."""
        with explained(location), self._client.open_input_file(_key(location)) as stream:
            if size not in (None, stream.size()):
                raise InputError(f"{location} changed while it was being read. Run again.")
            headers = stream.metadata()
            marks = (headers.get(name, b"") for name in ("VersionId", "ETag", "Last-Modified"))
            return ":".join([str(stream.size()), *(mark.decode() for mark in marks)])

    def _open(self, info: fs.FileInfo) -> pa.NativeFile:
        with explained(SCHEME + info.path):
            stream = self._client.open_input_file(info.path)
            if info.size > SMALL_OBJECT:
                return stream
            with stream:
                return pa.BufferReader(stream.read_buffer())


@contextmanager
def explained(location: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        raise _explain(location, error) from None


def _explain(location: str, error: Exception) -> InputError:
    # The key is left out, or one named Token would pass for a cause.
    cause = str(error).rpartition("AWS Error ")[2]
    remedy = next(text for sign, text in REMEDIES.items() if re.search(sign, cause))
    endpoint = _endpoint() or "Amazon S3"
    return InputError(f"Cannot read {location}. {remedy.format(endpoint=endpoint)}\n  {error}")


def _store_failure(location: str, error: Exception) -> InputError | None:
    return _explain(location, error) if "AWS Error" in str(error) else None


def _endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


def _client() -> fs.S3FileSystem:
    endpoint = _endpoint()
    if endpoint and not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", endpoint):
        raise InputError("AWS_ENDPOINT_URL must be an address such as https://host:9000.")
    return fs.S3FileSystem(
        endpoint_override=endpoint.partition("://")[2].rstrip("/") if endpoint else None,
        scheme=urlsplit(endpoint).scheme if endpoint else "https",
        region=os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"),
        connect_timeout=5,
        request_timeout=30,
    )


def _key(location: str) -> str:
    key = location.removeprefix(SCHEME)
    if odd := re.search(r"/\.{0,2}/", key):
        raise InputError(
            f"Cannot read {location}: the S3 client cannot ask for a key with {odd[0]} in it."
            " Move the object to a key without that."
        )
    return key


def _matches(keys: Iterable[str], root: str, glob: str) -> Matches:
    """The keys under `root` that the glob matches, whole or by a prefix."""
    pattern = re.compile(glob_translate(re.sub(r"(?<=[^/])\*\*+|\*\*+(?=[^/])", "*", glob or "*")))
    in_pattern = glob.split("/")
    paths: list[str] = []
    hidden: list[str] = []
    for key in keys:
        parts = [part for part in key[len(root) :].split("/") if part not in ("", ".", "..")]
        hiding = [part for part in parts if is_hidden(part) and part not in in_pattern]
        prefixes = ("/".join(parts[: end + 1]) for end in range(len(parts)))
        if any(map(pattern.match, prefixes)) and not any(map(BOOKKEEPING.fullmatch, hiding)):
            (hidden if hiding else paths).append(key)
    return Matches(paths, hidden, folder=None if glob else root)
