-- Ids are 16-byte blobs and times are milliseconds since the Unix epoch.

CREATE TABLE attache_migrations (
    version       INTEGER PRIMARY KEY,
    oldest_reader INTEGER NOT NULL,
    applied_at    INTEGER NOT NULL
) STRICT;

CREATE TABLE meta (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE tenants (
    id            BLOB PRIMARY KEY,
    name          TEXT NOT NULL UNIQUE,
    created_at    INTEGER NOT NULL,
    erasing_since INTEGER,
    -- A token names the epoch it was made in, and ends when the epoch moves on.
    token_epoch   INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

CREATE TABLE subject_epochs (
    tenant_id BLOB NOT NULL,
    subject   TEXT NOT NULL,
    epoch     INTEGER NOT NULL,
    PRIMARY KEY (tenant_id, subject)
) STRICT, WITHOUT ROWID;

CREATE TABLE tenant_keys (
    id         BLOB PRIMARY KEY,
    tenant_id  BLOB NOT NULL,
    hash       TEXT NOT NULL UNIQUE,
    name       TEXT,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX tenant_keys_by_tenant ON tenant_keys (tenant_id, id);

-- The deployment's own values have the nil tenant id.
CREATE TABLE settings (
    tenant_id BLOB NOT NULL,
    key       TEXT NOT NULL,
    value     TEXT NOT NULL,
    PRIMARY KEY (tenant_id, key)
) STRICT, WITHOUT ROWID;

-- With a rowid: without one, the tree's inner pages hold whole rows, and only nine fit a page.
CREATE TABLE files (
    id           BLOB PRIMARY KEY,
    tenant_id    BLOB NOT NULL,
    state        TEXT NOT NULL,
    staged       INTEGER NOT NULL,
    name         TEXT NOT NULL DEFAULT '',
    media_type   TEXT NOT NULL DEFAULT '',
    size         INTEGER NOT NULL DEFAULT 0,
    blake3       TEXT NOT NULL DEFAULT '',
    uploader     TEXT,
    -- Who holds it, or held it last: 'records/job/42' or 'areas/p1'.
    holder       TEXT,
    field        TEXT,
    created_at   INTEGER NOT NULL,
    changed_at   INTEGER NOT NULL,
    -- When cleanup looks at it next, or its lease ends. Null exactly while it is attached.
    due_at       INTEGER,
    was_attached INTEGER NOT NULL DEFAULT FALSE,
    -- Cleanup deletes its bytes instead of retiring them.
    doomed       INTEGER NOT NULL DEFAULT FALSE,
    verdict      TEXT,
    claim        BLOB,
    attempts     INTEGER NOT NULL DEFAULT 0,
    failure      TEXT,
    quarantined_until INTEGER,
    -- Set while its bytes are known to be under the wrong name.
    settle_at    INTEGER,
    -- One JSON array per line: time, state, actor, reason.
    history      TEXT NOT NULL
) STRICT;
CREATE INDEX files_due ON files (state, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX files_unsettled ON files (settle_at) WHERE settle_at IS NOT NULL;
CREATE INDEX files_by_tenant ON files (tenant_id, id);
CREATE INDEX files_by_holder ON files (tenant_id, holder, id);

-- Changes are appended and summed later, so that no row is written by every upload.
CREATE TABLE usage (
    tenant_id BLOB NOT NULL,
    files     INTEGER NOT NULL,
    bytes     INTEGER NOT NULL
) STRICT;
CREATE INDEX usage_by_tenant ON usage (tenant_id);

CREATE TABLE idempotency (
    tenant_id   BLOB NOT NULL,
    key_hash    TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    answer      TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    PRIMARY KEY (tenant_id, key_hash)
) STRICT;
CREATE INDEX idempotency_by_age ON idempotency (created_at);

-- Where `attache import` took a file from. A row goes with its file, and so with its tenant.
CREATE TABLE imported (
    file_id   BLOB PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    tenant_id BLOB NOT NULL,
    -- A hash of the source's path and the destination.
    identity  TEXT NOT NULL,
    -- The source's inode, size and time of change.
    stamp     TEXT NOT NULL
) STRICT, WITHOUT ROWID;
-- Without the tenant: a plan made while the table is small would search by the tenant alone.
CREATE INDEX imported_by_identity ON imported (identity);

CREATE TABLE jobs (
    name        TEXT PRIMARY KEY,
    runner      BLOB,
    lease_until INTEGER NOT NULL DEFAULT 0,
    finished_at INTEGER,
    report      TEXT
) STRICT, WITHOUT ROWID;

CREATE TABLE alarms (
    source    TEXT PRIMARY KEY,
    detail    TEXT NOT NULL,
    raised_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE replicas (
    id      BLOB PRIMARY KEY,
    seen_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE record_types (
    name   TEXT PRIMARY KEY,
    fields TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE records (
    tenant_id  BLOB NOT NULL,
    type       TEXT NOT NULL,
    id         TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    data       TEXT,
    PRIMARY KEY (tenant_id, type, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE record_files (
    file_id   BLOB PRIMARY KEY,
    tenant_id BLOB NOT NULL,
    type      TEXT NOT NULL,
    record_id TEXT NOT NULL,
    field     TEXT NOT NULL,
    position  INTEGER NOT NULL,
    -- Always null here: only PostgreSQL has tracked columns.
    column_id INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX record_files_by_record ON record_files (tenant_id, type, record_id, field, position);

-- Always empty here, so that the queries on records are the same for both databases.
CREATE TABLE tracked_columns (
    id          INTEGER PRIMARY KEY,
    record_type TEXT NOT NULL,
    field       TEXT NOT NULL
) STRICT;
