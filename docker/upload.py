"""Copies a folder into a bucket of the bundled object store: upload.py FOLDER BUCKET."""

import os
import sys

from pyarrow import fs

folder, bucket = sys.argv[1:]
store = fs.S3FileSystem(
    endpoint_override=os.environ["AWS_ENDPOINT_URL"],
    region=os.environ["AWS_REGION"],
    allow_bucket_creation=True,
)
store.create_dir(bucket)
store.delete_dir_contents(bucket)  # or files since removed from the folder would be counted
fs.copy_files(folder, bucket, destination_filesystem=store)
