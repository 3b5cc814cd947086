# From the repository's root: docker build -f deploy/Dockerfile -t verimill .
FROM python:3.12-slim

# OpenCV needs the first two, KubeRay's probes wget, and the second OCR engine is tesseract.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgl1 libglib2.0-0 tesseract-ocr wget \
    && rm -rf /var/lib/apt/lists/*

ARG EXTRAS=s3
COPY . /usr/src/verimill
RUN pip install --no-cache-dir "/usr/src/verimill[${EXTRAS}]" \
    && install -m 755 /usr/src/verimill/deploy/ray-node /usr/local/bin/ \
    && useradd --create-home --uid 1000 verimill \
    && chown verimill /srv

USER 1000
WORKDIR /srv
# Without this file Ray's head probes cloud metadata addresses. KubeRay starts Ray itself, not through ray-node.
RUN echo '{}' > /home/verimill/ray_bootstrap_config.yaml
ENV DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
CMD ["verimill", "--help"]
