CREATE TABLE resumables (
    id         BLOB PRIMARY KEY,
    tenant_id  BLOB NOT NULL,
    uploader   TEXT,
    name       TEXT NOT NULL,
    field      TEXT,
    -- A JSON list of the media types that it may turn out to have.
    accept     TEXT NOT NULL,
    length     INTEGER NOT NULL,
    received   INTEGER NOT NULL DEFAULT 0,
    -- The latest request to append. An earlier one has been taken over.
    writer     BLOB,
    -- The upload that it has become, once it is complete.
    file_id    BLOB,
    expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX resumables_by_expiry ON resumables (expires_at);

-- What has arrived so far. Each piece is a staged file.
CREATE TABLE pieces (
    resumable_id BLOB NOT NULL REFERENCES resumables ON DELETE CASCADE,
    start        INTEGER NOT NULL,
    file_id      BLOB NOT NULL UNIQUE,
    PRIMARY KEY (resumable_id, start)
) STRICT, WITHOUT ROWID;
