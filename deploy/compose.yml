# Attaché with PostgreSQL and an S3 store, on one machine. In this directory:
#
#   (umask 077; for name in ATTACHE_ADMIN_KEY POSTGRES_PASSWORD S3_SECRET; do
#      echo "$name=$(openssl rand -hex 24)"; done > .env)
#   docker compose up -d
name: attache

services:
  attache:
    build: ..
    environment:
      ATTACHE_ADMIN_KEY: ${ATTACHE_ADMIN_KEY:?set it in .env}
      # The password is part of a URL, so keep it to letters and digits.
      ATTACHE_DATABASE: postgres://attache:${POSTGRES_PASSWORD:?set it in .env}@postgres/attache
      ATTACHE_STORE: s3://attache/files
      AWS_ENDPOINT_URL: http://s3:9000
      AWS_ACCESS_KEY_ID: attache
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set it in .env}
    # It speaks plain HTTP, so only this machine's TLS proxy should reach it.
    ports: ["127.0.0.1:7070:7070"]
    depends_on:
      postgres: { condition: service_healthy }
      s3: { condition: service_healthy }
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Requests under way get 25 seconds.
    stop_grace_period: 35s
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: attache
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while it sets itself up, it already answers on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=attache]
      interval: 5s
      retries: 24
    restart: unless-stopped

  # The release that the tests use. It is old, so it has no published port; any S3 store can take its place.
  s3:
    image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    # On a single drive, a directory is a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/attache && exec minio server --quiet /data"]
    environment:
      MINIO_ROOT_USER: attache
      MINIO_ROOT_PASSWORD: ${S3_SECRET}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 5s
      retries: 24
    restart: unless-stopped

volumes:
  postgres:
  s3:
