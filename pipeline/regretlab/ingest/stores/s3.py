"""Amazon S3, and the stores that speak its protocol."""

import os
from urllib.parse import urlsplit

from pyarrow import fs

from regretlab.ingest.stores.objects import ObjectStore, checked_endpoint

DENIED = "ACCESS_DENIED|ACCESS_KEY|SIGNATURE|Token|status 40[13]"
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


class S3(ObjectStore):
    """Where the environment's AWS settings lead."""

    example = "s3://bucket/prefix"
    remedies, denied = REMEDIES, DENIED
    error_sign = "AWS Error"
    version_headers = ("VersionId", "ETag", "Last-Modified")

    def connect(self, bucket: str) -> tuple[fs.FileSystem, str]:
        address = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        endpoint = checked_endpoint(address, "AWS_ENDPOINT_URL") if address else None
        client = fs.S3FileSystem(
            endpoint_override=endpoint and endpoint.partition("://")[2],
            scheme=urlsplit(endpoint).scheme if endpoint else "https",
            region=os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"),
            connect_timeout=5,
            request_timeout=30,
        )
        return client, endpoint or "Amazon S3"
