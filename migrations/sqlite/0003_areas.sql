CREATE TABLE areas (
    id        BLOB PRIMARY KEY,
    tenant_id BLOB NOT NULL,
    name      TEXT NOT NULL,
    UNIQUE (tenant_id, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE entries (
    id          BLOB PRIMARY KEY,
    area_id     BLOB NOT NULL,
    -- At the root, the area's id. A binned entry's parent may be gone.
    parent_id   BLOB NOT NULL,
    kind        TEXT NOT NULL,
    name        TEXT NOT NULL,
    -- The name after NFC and case folding.
    name_key    TEXT NOT NULL,
    file_id     BLOB,
    size        INTEGER NOT NULL,
    created_at  INTEGER NOT NULL,
    updated_at  INTEGER NOT NULL,
    -- On replaced content in the bin: the document that it was the content of.
    version_of  BLOB,
    -- Only on the entry that was deleted. What lies beneath it is in the bin through it.
    binned_at   INTEGER,
    binned_by   TEXT,
    binned_path TEXT
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX entries_by_name ON entries (parent_id, kind, name_key) WHERE binned_at IS NULL;
CREATE INDEX entries_by_size ON entries (parent_id, kind, size, id) WHERE binned_at IS NULL;
CREATE INDEX entries_by_creation ON entries (parent_id, kind, created_at, id) WHERE binned_at IS NULL;
CREATE INDEX entries_by_change ON entries (parent_id, kind, updated_at, id) WHERE binned_at IS NULL;
CREATE INDEX entries_by_area ON entries (area_id, name_key, id);
CREATE INDEX entries_in_bin ON entries (area_id, binned_at, id) WHERE binned_at IS NOT NULL;
CREATE UNIQUE INDEX entries_by_file ON entries (file_id) WHERE file_id IS NOT NULL;
CREATE INDEX entries_by_version ON entries (version_of) WHERE version_of IS NOT NULL;
