-- True until a write in it has succeeded. Until then it is shown nowhere.
ALTER TABLE tenants ADD unused INTEGER NOT NULL DEFAULT FALSE;

-- What a remembered answer tells of: a file, or the hash of a holder. Erasing that blanks the answer.
CREATE TABLE mentions (
    subject   BLOB NOT NULL,
    tenant_id BLOB NOT NULL,
    key_hash  TEXT NOT NULL,
    PRIMARY KEY (tenant_id, key_hash, subject),
    FOREIGN KEY (tenant_id, key_hash) REFERENCES idempotency ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX mentions_by_subject ON mentions (subject);

-- A holder that was erased with more earlier files than one transaction takes on.
CREATE TABLE erasures (
    id        BLOB PRIMARY KEY,
    tenant_id BLOB NOT NULL,
    holder    TEXT NOT NULL,
    actor     TEXT NOT NULL,
    -- Its files with ids in this range are still to do.
    after_id  BLOB NOT NULL,
    last_id   BLOB NOT NULL
) STRICT, WITHOUT ROWID;

-- Entries that have vanished, and whose rows are being deleted in batches.
CREATE TABLE purges (
    id           BLOB PRIMARY KEY,
    tenant_id    BLOB NOT NULL,
    area_id      BLOB NOT NULL,
    area_name    TEXT NOT NULL,
    kind         TEXT NOT NULL,
    erases       INTEGER NOT NULL,
    actor        TEXT NOT NULL,
    -- When a bin is emptied: everything that was binned until then.
    binned_until INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX purges_by_area ON purges (area_id);

-- Deleted folders that still have entries in them.
CREATE TABLE purge_folders (
    purge_id  BLOB NOT NULL REFERENCES purges ON DELETE CASCADE,
    folder_id BLOB NOT NULL,
    PRIMARY KEY (purge_id, folder_id)
) STRICT, WITHOUT ROWID;

CREATE INDEX entries_binned_from ON entries (parent_id) WHERE binned_at IS NOT NULL;
