ALTER TABLE files ADD metadata TEXT;
-- A hash of each value in `metadata`, for filters.
ALTER TABLE files ADD terms TEXT;
-- The document that it is or was an earlier version of. It outlives the entry that held it, for an erasure to find.
ALTER TABLE files ADD version_of BLOB;

-- A version that is kept is a row beneath its document, with `version_of` and without `binned_at`.
ALTER TABLE entries ADD version INTEGER NOT NULL DEFAULT 1;
-- A folder's. A document has that of its file.
ALTER TABLE entries ADD metadata TEXT;
ALTER TABLE entries ADD terms TEXT;
-- The name without accents; the same with its numbers in order. Code fills them in after this script.
ALTER TABLE entries ADD plain_name TEXT NOT NULL DEFAULT '';
ALTER TABLE entries ADD natural_key TEXT NOT NULL DEFAULT '';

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
-- These two end with what a filter reads, so that it looks up no row that it passes over.
CREATE INDEX entries_naturally ON entries (parent_id, kind, natural_key, id, plain_name, terms) WHERE binned_at IS NULL;
DROP INDEX entries_by_area;
CREATE INDEX entries_by_area ON entries (area_id, name_key, id, parent_id, binned_at, plain_name, terms);
