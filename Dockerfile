FROM python:3.13-slim AS build
WORKDIR /src
COPY pyproject.toml README.md ./
COPY reviewbot reviewbot
COPY rules rules
RUN python -m venv /opt/reviewbot \
    && /opt/reviewbot/bin/pip install --no-cache-dir '.[app,bedrock,vertex]'

# The server parses the reviewed code with this Python, so a recent one reads the most.
FROM python:3.13-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 reviewbot \
    && useradd --uid 10001 --gid 10001 --create-home reviewbot \
    && install --directory --owner=reviewbot --group=reviewbot --mode=700 /data
COPY --from=build /opt/reviewbot /opt/reviewbot
ENV PATH=/opt/reviewbot/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    REVIEWBOT_DATA_DIR=/data
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-I", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=5); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
# tini reaps the processes that git leaves behind, and passes on `docker stop`.
ENTRYPOINT ["tini", "--", "reviewbot"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
