FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin attache && cp target/release/attache /attache

FROM debian:bookworm-slim
# The certificates are for S3, PostgreSQL and URL import; curl is for the health check. The other two make
# thumbnails of videos, and of HEIC and AVIF photos.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl ffmpeg libvips-tools \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin attache \
    && install -d -o attache -g attache -m 0700 /data
COPY --from=build /attache /usr/local/bin/attache
USER 10001:10001
ENV ATTACHE_DATA=/data ATTACHE_LISTEN=0.0.0.0:7070
VOLUME /data
EXPOSE 7070
# A start reconciles a directory store before it answers, which takes a while in a large one.
HEALTHCHECK --start-period=5m CMD ["curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:7070/healthz"]
ENTRYPOINT ["attache"]
CMD ["serve"]
