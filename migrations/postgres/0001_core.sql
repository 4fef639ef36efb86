-- Times are milliseconds since the Unix epoch. Text that is sorted has the collation "C", as in SQLite.

-- An operator may have made the schema for a role that cannot create one.
DO $$ BEGIN
    IF to_regnamespace('attache') IS NULL THEN CREATE SCHEMA attache; END IF;
END $$;

CREATE TABLE attache_migrations (
    version       bigint PRIMARY KEY,
    oldest_reader bigint NOT NULL,
    applied_at    bigint NOT NULL
);

CREATE TABLE meta (
    key   text PRIMARY KEY,
    value text NOT NULL
);

CREATE TABLE tenants (
    id            uuid PRIMARY KEY,
    name          text COLLATE "C" NOT NULL UNIQUE,
    created_at    bigint NOT NULL,
    erasing_since bigint,
    -- A token names the epoch it was made in, and ends when the epoch moves on.
    token_epoch   bigint NOT NULL DEFAULT 0
);

CREATE TABLE subject_epochs (
    tenant_id uuid NOT NULL,
    subject   text NOT NULL,
    epoch     bigint NOT NULL,
    PRIMARY KEY (tenant_id, subject)
);

CREATE TABLE tenant_keys (
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL,
    hash       text NOT NULL UNIQUE,
    name       text COLLATE "C",
    created_at bigint NOT NULL
);
CREATE INDEX tenant_keys_by_tenant ON tenant_keys (tenant_id, id);

-- The deployment's own values have the nil tenant id.
CREATE TABLE settings (
    tenant_id uuid NOT NULL,
    key       text NOT NULL,
    value     text NOT NULL,
    PRIMARY KEY (tenant_id, key)
);

CREATE TABLE files (
    id           uuid PRIMARY KEY,
    tenant_id    uuid NOT NULL,
    state        text NOT NULL,
    staged       boolean NOT NULL,
    name         text COLLATE "C" NOT NULL DEFAULT '',
    media_type   text NOT NULL DEFAULT '',
    size         bigint NOT NULL DEFAULT 0,
    blake3       text NOT NULL DEFAULT '',
    uploader     text,
    -- Who holds it, or held it last: 'records/job/42' or 'areas/p1'.
    holder       text COLLATE "C",
    field        text COLLATE "C",
    created_at   bigint NOT NULL,
    changed_at   bigint NOT NULL,
    -- When cleanup looks at it next, or its lease ends. Null exactly while it is attached.
    due_at       bigint,
    was_attached boolean NOT NULL DEFAULT FALSE,
    -- Cleanup deletes its bytes instead of retiring them.
    doomed       boolean NOT NULL DEFAULT FALSE,
    verdict      text,
    claim        uuid,
    attempts     bigint NOT NULL DEFAULT 0,
    failure      text,
    quarantined_until bigint,
    -- Set while its bytes are known to be under the wrong name.
    settle_at    bigint,
    -- One JSON array per line: time, state, actor, reason.
    history      text NOT NULL
);
CREATE INDEX files_due ON files (state, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX files_unsettled ON files (settle_at) WHERE settle_at IS NOT NULL;
CREATE INDEX files_by_tenant ON files (tenant_id, id);
CREATE INDEX files_by_holder ON files (tenant_id, holder, id);

-- Changes are appended and summed later, so that no row is written by every upload.
CREATE TABLE usage (
    tenant_id uuid NOT NULL,
    files     bigint NOT NULL,
    bytes     bigint NOT NULL
);
CREATE INDEX usage_by_tenant ON usage (tenant_id);

CREATE TABLE idempotency (
    tenant_id   uuid NOT NULL,
    key_hash    text NOT NULL,
    fingerprint text NOT NULL,
    answer      text NOT NULL,
    created_at  bigint NOT NULL,
    PRIMARY KEY (tenant_id, key_hash)
);
CREATE INDEX idempotency_by_age ON idempotency (created_at);

-- Where `attache import` took a file from. A row goes with its file, and so with its tenant.
CREATE TABLE imported (
    file_id   uuid PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    tenant_id uuid NOT NULL,
    -- A hash of the source's path and the destination.
    identity  text NOT NULL,
    -- The source's inode, size and time of change.
    stamp     text NOT NULL
);
-- Without the tenant: a plan made while the table is small would search by the tenant alone.
CREATE INDEX imported_by_identity ON imported (identity);

CREATE TABLE jobs (
    name        text COLLATE "C" PRIMARY KEY,
    runner      uuid,
    lease_until bigint NOT NULL DEFAULT 0,
    finished_at bigint,
    report      text
);

CREATE TABLE alarms (
    source    text PRIMARY KEY,
    detail    text NOT NULL,
    raised_at bigint NOT NULL
);

CREATE TABLE replicas (
    id      uuid PRIMARY KEY,
    seen_at bigint NOT NULL
);

CREATE TABLE record_types (
    name   text COLLATE "C" PRIMARY KEY,
    fields text NOT NULL
);

CREATE TABLE records (
    tenant_id  uuid NOT NULL,
    type       text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    revision   bigint NOT NULL,
    created_at bigint NOT NULL,
    data       text,
    PRIMARY KEY (tenant_id, type, id)
);

CREATE TABLE record_files (
    file_id   uuid NOT NULL,
    tenant_id uuid NOT NULL,
    type      text COLLATE "C" NOT NULL,
    record_id text COLLATE "C" NOT NULL,
    field     text COLLATE "C" NOT NULL,
    position  bigint NOT NULL,
    -- Set on rows that mirror a tracked column. Within a transaction, two of those may name one file.
    column_id bigint
);
CREATE INDEX record_files_by_record ON record_files (tenant_id, type, record_id, field, position);
CREATE INDEX record_files_by_file ON record_files (file_id);

CREATE TABLE tracked_columns (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    record_type text COLLATE "C" NOT NULL,
    field       text COLLATE "C" NOT NULL,
    UNIQUE (record_type, field)
);
