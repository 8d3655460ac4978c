# CI does not build this image. docs/operating.md says how to run it.
FROM python:3.13-slim-bookworm

# git serves clones and pushes, packs, and makes the bundles of a backup. ssh is for sources.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /usr/src/notestore
COPY pyproject.toml README.md LICENSE ./
COPY notestore notestore
COPY api api
ARG EXTRAS=
RUN pip install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}" \
    && useradd --create-home --uid 10001 notestore \
    && install --directory --owner notestore --group notestore --mode 700 /data /backup /objects

USER notestore
WORKDIR /home/notestore
ENV NOTESTORE_DATA=/data NOTESTORE_HOST=0.0.0.0
VOLUME /data
EXPOSE 8470
# Docker passes the client's proxy variables into a container, and this request must not follow them.
HEALTHCHECK CMD no_proxy='*' python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:${NOTESTORE_PORT:-8470}/healthz', timeout=5)"
ENTRYPOINT ["notestore"]
CMD ["serve"]
