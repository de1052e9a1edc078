# docs/deploying.md explains the services and the REGRETLAB_ variables.
name: regretlab

x-common: &common
  user: ${REGRETLAB_USER:-1000:1000}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-data: &data
  type: bind
  source: ${REGRETLAB_DATA:-./fixtures/three_policies}
  target: /data
  read_only: true
  bind: { create_host_path: false }

# A volume unless a folder is named, since Docker would create a missing folder for root alone.
x-out: &out ${REGRETLAB_OUT:-out}:/out

x-job: &job
  <<: *common
  build: { context: ., target: job }
  volumes: [*data, *out]

# The driver and the workers need the same user, and the same folders under the same paths.
x-spark: &spark
  <<: *job
  profiles: [spark]
  build: { context: ., target: spark }

x-spark-worker: &spark-worker
  <<: *spark
  entrypoint: [with-user-name, spark-class]
  command: >-
    org.apache.spark.deploy.worker.Worker spark://spark-master:7077
    --cores 1 --memory 1g --webui-port 8081 --work-dir /tmp/spark-work
  depends_on:
    spark-master: { condition: service_healthy }

# These keys open the throwaway store below, and nothing else.
x-s3-settings: &s3-settings
  AWS_ACCESS_KEY_ID: regretlab
  AWS_SECRET_ACCESS_KEY: not-a-secret
  AWS_ENDPOINT_URL: http://seaweedfs:8333
  AWS_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

services:
  job:
    <<: *job
    network_mode: none
    command: >-
      run /data/${REGRETLAB_LOGS:-log.csv} --oracle /data/${REGRETLAB_ORACLE:-mu.csv} --out /out

  seaweedfs:
    <<: *common
    profiles: [s3]
    image: chrislusf/seaweedfs:4.18
    entrypoint: [weed]
    # Only the S3 gateway asks for keys, so only it listens outside the container.
    command: >-
      server -dir=/store -ip=127.0.0.1 -ip.bind=127.0.0.1
      -master.port=9333 -master.port.grpc=19333 -master.telemetry=false
      -master.volumeSizeLimitMB=256 -volume.port=8080 -volume.port.grpc=18080 -volume.max=64
      -filer.port=8888 -filer.port.grpc=18888
      -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.grpc=18333 -s3.port.iceberg=0
    environment: *s3-settings
    # The image keeps the filer's index in /data, which it gives to uid 1000 alone.
    tmpfs: ["/store:mode=1777", "/data:mode=1777"]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 30

  s3-upload:
    <<: *job
    profiles: [s3]
    entrypoint: [python]
    command: /docker/upload.py /data logs
    environment: *s3-settings
    volumes: [*data, "./docker:/docker:ro"]
    depends_on:
      seaweedfs: { condition: service_healthy }

  job-s3:
    <<: *job
    profiles: [s3]
    command: >-
      run s3://logs/${REGRETLAB_LOGS:-log.csv} --oracle s3://logs/${REGRETLAB_ORACLE:-mu.csv}
      --out /out
    environment: *s3-settings
    volumes: [*out]
    depends_on:
      s3-upload: { condition: service_completed_successfully }

  spark-master:
    <<: *spark
    entrypoint: [with-user-name, spark-class]
    command: >-
      org.apache.spark.deploy.master.Master --host spark-master --port 7077 --webui-port 8080
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false
    volumes: []
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('spark-master', 7077))"]
      interval: 2s
      retries: 60

  spark-worker-1: *spark-worker
  spark-worker-2: *spark-worker

  job-spark:
    <<: *spark
    command: >-
      run /data/${REGRETLAB_LOGS:-log.csv} --oracle /data/${REGRETLAB_ORACLE:-mu.csv} --out /out
      --engine spark --spark-master spark://spark-master:7077
    depends_on: [spark-worker-1, spark-worker-2]

volumes:
  out:
