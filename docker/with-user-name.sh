#!/bin/sh
# Runs a command. Spark fails for a uid that has no name, so such a uid is lent one.
set -eu
if ! getent passwd "$(id -u)" >/dev/null; then
    NSS_WRAPPER_PASSWD=$(mktemp)
    echo "regretlab:x:$(id -u):$(id -g)::$HOME:/bin/sh" >"$NSS_WRAPPER_PASSWD"
    export NSS_WRAPPER_PASSWD NSS_WRAPPER_GROUP=/etc/group LD_PRELOAD=libnss_wrapper.so
fi
exec "$@"
