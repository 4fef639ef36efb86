CREATE TABLE areas (
    id        uuid PRIMARY KEY,
    tenant_id uuid NOT NULL,
    name      text COLLATE "C" NOT NULL,
    UNIQUE (tenant_id, name)
);

CREATE TABLE entries (
    id          uuid PRIMARY KEY,
    area_id     uuid NOT NULL,
    -- At the root, the area's id. A binned entry's parent may be gone.
    parent_id   uuid NOT NULL,
    kind        text NOT NULL,
    name        text COLLATE "C" NOT NULL,
    -- The name after NFC and case folding.
    name_key    text COLLATE "C" NOT NULL,
    file_id     uuid,
    size        bigint NOT NULL,
    created_at  bigint NOT NULL,
    updated_at  bigint NOT NULL,
    -- On replaced content in the bin: the document that it was the content of.
    version_of  uuid,
    -- Only on the entry that was deleted. What lies beneath it is in the bin through it.
    binned_at   bigint,
    binned_by   text,
    binned_path text
);
CREATE UNIQUE INDEX entries_by_name ON entries (parent_id, kind, name_key) WHERE binned_at IS NULL;
CREATE INDEX entries_by_size ON entries (parent_id, kind, size, id) WHERE binned_at IS NULL;
CREATE INDEX entries_by_creation ON entries (parent_id, kind, created_at, id) WHERE binned_at IS NULL;
CREATE INDEX entries_by_change ON entries (parent_id, kind, updated_at, id) WHERE binned_at IS NULL;
CREATE INDEX entries_by_area ON entries (area_id, name_key, id);
CREATE INDEX entries_in_bin ON entries (area_id, binned_at, id) WHERE binned_at IS NOT NULL;
CREATE UNIQUE INDEX entries_by_file ON entries (file_id) WHERE file_id IS NOT NULL;
CREATE INDEX entries_by_version ON entries (version_of) WHERE version_of IS NOT NULL;
