# Run deploy/make-env once, then: docker compose up -d --build. docs/operating.md is the manual.
name: verimill

x-image: &image
  image: verimill
  build: {context: ., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped

x-environment: &environment
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: ${PREFECT_PASSWORD:?run deploy/make-env}
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?run deploy/make-env}
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run deploy/make-env}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run deploy/make-env}
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-gpus: &gpus
  profiles: [gpu]
  ipc: host
  deploy: {resources: {reservations: {devices: [{driver: nvidia, count: all, capabilities: [gpu]}]}}}

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect]
      interval: 5s
      retries: 30

  prefect:
    <<: *image
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_PASSWORD:?run deploy/make-env}
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_UI_API_URL: /api
      PREFECT_UI_STATIC_DIRECTORY: /tmp/ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:4200/api/health"]
      interval: 5s
      retries: 60

  # Only the S3 port checks credentials, so the other parts of SeaweedFS listen inside the container alone.
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    entrypoint: [weed]
    command: >-
      server -dir=/srv -ip=127.0.0.1 -volume.max=0 -master.volumeSizeLimitMB=1024
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run deploy/make-env}
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run deploy/make-env}
    ports: ["127.0.0.1:8333:8333"]
    volumes: [s3:/srv]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      retries: 60

  bucket:
    <<: *image
    restart: on-failure
    command: [python, -c, "import s3fs; s3 = s3fs.S3FileSystem(); s3.exists('verimill') or s3.mkdir('verimill')"]
    environment: *environment
    depends_on: {s3: {condition: service_healthy}}

  ray-head:
    <<: *image
    command: ray-node --head --port 6379 --num-cpus 0 --include-dashboard false --object-store-memory 268435456 --block
    environment: *environment
    shm_size: 512m

  ray-worker:
    <<: *image
    command: ray-node --address ray-head:6379 --object-store-memory 268435456 --block
    environment: *environment
    shm_size: 512m
    deploy: {replicas: 2}
    depends_on: [ray-head]

  # Runs the deployments. It joins the cluster without CPUs: the drivers and gateways run here, and so the keys stay
  # here. If its Ray node ends, so does the container, which then starts afresh.
  worker:
    <<: *image
    command:
      - sh
      - -c
      - >-
        (ray-node --address ray-head:6379 --num-cpus 0 --object-store-memory 268435456 --block; kill $$$$) &
        exec verimill serve --training-pool training
    environment:
      <<: *environment
      RAY_ADDRESS: ray-head:6379
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      VLLM_API_KEY: ${VLLM_API_KEY:?run deploy/make-env}
    shm_size: 512m
    volumes: ["./seeds:/mnt:ro"]
    depends_on:
      prefect: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}
      ray-head: {condition: service_started}

  vllm:
    <<: *gpus
    image: vllm/vllm-openai:v0.35.0
    restart: unless-stopped
    command: ["${VLLM_MODEL:-Qwen/Qwen2.5-VL-7B-Instruct}", --port=8000, --enable-prompt-tokens-details]
    environment:
      VLLM_API_KEY: ${VLLM_API_KEY:?run deploy/make-env}
      VLLM_NO_USAGE_STATS: "1"
      HF_TOKEN: ${HF_TOKEN:-}
      CUDA_VISIBLE_DEVICES: ${VLLM_GPUS:-0}
    ports: ["127.0.0.1:8000:8000"]
    volumes: [models:/root/.cache/huggingface]

  trainer:
    <<: [*gpus, *image]
    image: verimill-train
    build: {context: ., dockerfile: deploy/Dockerfile, args: {EXTRAS: "s3,train"}}
    command: prefect worker start --pool training --type process --limit 1
    environment:
      <<: *environment
      HF_TOKEN: ${HF_TOKEN:-}
      HF_HOME: /srv/.huggingface
      CUDA_VISIBLE_DEVICES: ${TRAINING_GPUS:-1}
    volumes: [students:/srv]
    depends_on: {prefect: {condition: service_healthy}}

volumes: {postgres: {}, s3: {}, models: {}, students: {}}
