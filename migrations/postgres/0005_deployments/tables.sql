-- True until a write in it has succeeded. Until then it is shown nowhere.
ALTER TABLE tenants ADD unused boolean NOT NULL DEFAULT FALSE;

-- What a remembered answer tells of: a file, or the hash of a holder. Erasing that blanks the answer.
CREATE TABLE mentions (
    subject   uuid NOT NULL,
    tenant_id uuid NOT NULL,
    key_hash  text NOT NULL,
    PRIMARY KEY (tenant_id, key_hash, subject),
    FOREIGN KEY (tenant_id, key_hash) REFERENCES idempotency ON DELETE CASCADE
);
CREATE INDEX mentions_by_subject ON mentions (subject);

-- A holder that was erased with more earlier files than one transaction takes on.
CREATE TABLE erasures (
    id        uuid PRIMARY KEY,
    tenant_id uuid NOT NULL,
    holder    text NOT NULL,
    actor     text NOT NULL,
    -- Its files with ids in this range are still to do.
    after_id  uuid NOT NULL,
    last_id   uuid NOT NULL
);

-- Entries that have vanished, and whose rows are being deleted in batches.
CREATE TABLE purges (
    id           uuid PRIMARY KEY,
    tenant_id    uuid NOT NULL,
    area_id      uuid NOT NULL,
    area_name    text NOT NULL,
    kind         text NOT NULL,
    erases       boolean NOT NULL,
    actor        text NOT NULL,
    -- When a bin is emptied: everything that was binned until then.
    binned_until bigint
);
CREATE INDEX purges_by_area ON purges (area_id);

-- Deleted folders that still have entries in them.
CREATE TABLE purge_folders (
    purge_id  uuid NOT NULL REFERENCES purges ON DELETE CASCADE,
    folder_id uuid NOT NULL,
    PRIMARY KEY (purge_id, folder_id)
);

CREATE INDEX entries_binned_from ON entries (parent_id) WHERE binned_at IS NOT NULL;
