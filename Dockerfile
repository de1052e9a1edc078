# Two targets: `job`, the default, and `spark`, which adds Java and PySpark.
FROM python:3.11-slim-bookworm AS wheel
COPY . /source
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel /source \
    && cp /source/constraints.txt /wheel

FROM python:3.11-slim-bookworm AS base
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir --constraint /wheel/constraints.txt /wheel/*.whl
# Any uid may be given at run time, so the home and output folders are open to all.
RUN useradd --uid 1000 --home-dir /tmp --no-create-home regretlab \
    && install --directory --mode 1777 /out
ENV HOME=/tmp
WORKDIR /tmp

FROM base AS spark
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libnss-wrapper openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir --constraint /wheel/constraints.txt "$(echo /wheel/*.whl)[spark]"
COPY --chmod=755 docker/with-user-name.sh /usr/local/bin/with-user-name
USER 1000:1000
ENTRYPOINT ["with-user-name", "regretlab"]
CMD ["--help"]

FROM base AS job
USER 1000:1000
ENTRYPOINT ["regretlab"]
CMD ["--help"]
