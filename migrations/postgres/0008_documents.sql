ALTER TABLE files ADD metadata text COLLATE "C";
-- A hash of each value in `metadata`, for filters.
ALTER TABLE files ADD terms text COLLATE "C";
-- The document that it is or was an earlier version of. It outlives the entry that held it, for an erasure to find.
ALTER TABLE files ADD version_of uuid;

-- A version that is kept is a row beneath its document, with `version_of` and without `binned_at`.
ALTER TABLE entries ADD version bigint NOT NULL DEFAULT 1;
-- A folder's. A document has that of its file.
ALTER TABLE entries ADD metadata text COLLATE "C";
ALTER TABLE entries ADD terms text COLLATE "C";
-- The name without accents; the same with its numbers in order. Code fills them in after this script.
ALTER TABLE entries ADD plain_name text COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE entries ADD natural_key text COLLATE "C" NOT NULL DEFAULT '';

UPDATE entries SET version = n.version FROM (
    SELECT id, ROW_NUMBER() OVER (PARTITION BY version_of ORDER BY binned_at, id) AS version
    FROM entries WHERE version_of IS NOT NULL
    UNION ALL
    SELECT version_of, COUNT(*) + 1 FROM entries WHERE version_of IS NOT NULL GROUP BY version_of
) n WHERE entries.id = n.id;
UPDATE files SET version_of = e.version_of FROM entries e WHERE e.file_id = files.id AND e.version_of IS NOT NULL;

CREATE INDEX files_by_document ON files (version_of) WHERE version_of IS NOT NULL;
DROP INDEX entries_by_version;
CREATE UNIQUE INDEX entries_by_version ON entries (version_of, version) WHERE version_of IS NOT NULL;
CREATE INDEX entries_kept ON entries (area_id, version_of, version) WHERE version_of IS NOT NULL AND binned_at IS NULL;
CREATE INDEX entries_naturally ON entries (parent_id, kind, natural_key, id) WHERE binned_at IS NULL;

ALTER TABLE files ALTER metadata SET STATISTICS 0, ALTER terms SET STATISTICS 0;
ALTER TABLE entries ALTER metadata SET STATISTICS 0, ALTER terms SET STATISTICS 0,
    ALTER plain_name SET STATISTICS 0, ALTER natural_key SET STATISTICS 0;

CREATE OR REPLACE VIEW attachments AS
SELECT f.id, t.name AS tenant, r.type AS record_type, r.record_id, r.field, f.name, f.media_type, f.size,
       COALESCE(f.metadata, '{}')::jsonb AS metadata
FROM record_files r JOIN files f ON f.id = r.file_id JOIN tenants t ON t.id = r.tenant_id
WHERE t.erasing_since IS NULL;
