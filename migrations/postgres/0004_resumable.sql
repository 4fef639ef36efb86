CREATE TABLE resumables (
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL,
    uploader   text,
    name       text NOT NULL,
    field      text,
    -- A JSON list of the media types that it may turn out to have.
    accept     text NOT NULL,
    length     bigint NOT NULL,
    received   bigint NOT NULL DEFAULT 0,
    -- The latest request to append. An earlier one has been taken over.
    writer     uuid,
    -- The upload that it has become, once it is complete.
    file_id    uuid,
    expires_at bigint NOT NULL
);
CREATE INDEX resumables_by_expiry ON resumables (expires_at);

-- What has arrived so far. Each piece is a staged file.
CREATE TABLE pieces (
    resumable_id uuid NOT NULL REFERENCES resumables ON DELETE CASCADE,
    start        bigint NOT NULL,
    file_id      uuid NOT NULL UNIQUE,
    PRIMARY KEY (resumable_id, start)
);
