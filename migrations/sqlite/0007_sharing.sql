CREATE TABLE shares (
    id             BLOB PRIMARY KEY,
    tenant_id      BLOB NOT NULL,
    subject        TEXT,
    created_at     INTEGER NOT NULL,
    scope          TEXT NOT NULL,
    -- The record or the area that the scope lies in, and the entry that it names.
    holder         TEXT NOT NULL,
    entry_id       BLOB,
    -- Both JSON: what it allows, and the credential that made it.
    terms          TEXT NOT NULL,
    maker          TEXT NOT NULL,
    password       TEXT,
    -- How often the password has been changed.
    generation     INTEGER NOT NULL,
    guesses_until  INTEGER NOT NULL,
    visits         INTEGER NOT NULL DEFAULT 0,
    downloads      INTEGER NOT NULL DEFAULT 0,
    uploads        INTEGER NOT NULL DEFAULT 0,
    uploaded_bytes INTEGER NOT NULL DEFAULT 0,
    entries        INTEGER NOT NULL DEFAULT 0,
    last_used_at   INTEGER
) STRICT;
CREATE INDEX shares_by_tenant ON shares (tenant_id, id);
CREATE INDEX shares_by_holder ON shares (tenant_id, holder, id);
CREATE INDEX shares_by_subject ON shares (tenant_id, subject, id);
CREATE INDEX shares_by_entry ON shares (entry_id) WHERE entry_id IS NOT NULL;

-- The files that a visit has been counted for.
CREATE TABLE share_downloads (
    visit   BLOB NOT NULL,
    file_id BLOB NOT NULL,
    until   INTEGER NOT NULL,
    PRIMARY KEY (visit, file_id)
) STRICT;
CREATE INDEX share_downloads_by_end ON share_downloads (until);

-- What visitors have staged.
CREATE TABLE share_uploads (
    share_id BLOB NOT NULL REFERENCES shares ON DELETE CASCADE,
    file_id  BLOB NOT NULL,
    PRIMARY KEY (share_id, file_id)
) STRICT;

-- A hash of what the token that got the answer could do. Null for a key.
ALTER TABLE idempotency ADD powers TEXT;

-- Where purged folders were, for as long as something that was binned out of them may be in the bin.
CREATE TABLE gone_folders (
    area_id   BLOB NOT NULL,
    id        BLOB NOT NULL,
    parent_id BLOB NOT NULL,
    gone_at   INTEGER NOT NULL,
    PRIMARY KEY (area_id, id)
) STRICT;

CREATE TABLE holds (
    id           BLOB PRIMARY KEY,
    tenant_id    BLOB NOT NULL,
    -- Null once it has ended, until cleanup has let its files go.
    name         TEXT,
    -- It covers the holder `scope`, and all whose names start with `prefix`.
    scope        TEXT,
    prefix       TEXT,
    reason       TEXT,
    until        INTEGER,
    created_at   INTEGER NOT NULL,
    placed_by    TEXT NOT NULL,
    -- The `due_at` of the files that wait for it: far in the future, and no other hold's.
    parked_at    INTEGER NOT NULL UNIQUE,
    -- The tenant's old events up to this place are all kept by holds.
    events_until INTEGER NOT NULL DEFAULT 0,
    UNIQUE (tenant_id, name)
) STRICT;

-- The rows of tracked tables that a file's id has moved on from.
CREATE TABLE former_holders (
    file_id BLOB NOT NULL REFERENCES files ON DELETE CASCADE,
    holder  TEXT NOT NULL,
    PRIMARY KEY (file_id, holder)
) STRICT;
CREATE INDEX former_holders_by_holder ON former_holders (holder);
