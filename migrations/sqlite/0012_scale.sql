-- Only the list that needs one of these spells its condition so. Other queries, planned while the tables
-- were small, would take it for as good as their own index.
CREATE INDEX files_by_state ON files (tenant_id, state, id) WHERE state || '' NOT IN ('attached', 'preparing', 'ready');
CREATE INDEX files_by_uploader ON files (tenant_id, uploader, id) WHERE uploader IS NOT NULL;
CREATE INDEX record_files_by_field ON record_files (tenant_id, type, field, record_id) WHERE length(field) > 0;

-- What each area holds. Triggers keep it, so that no way of changing an entry can miss it.
CREATE TABLE area_usage (
    area_id BLOB PRIMARY KEY,
    files   INTEGER NOT NULL,
    bytes   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO area_usage SELECT area_id, COUNT(file_id), SUM(size) FROM entries GROUP BY area_id;

CREATE TRIGGER entry_added AFTER INSERT ON entries WHEN new.file_id IS NOT NULL BEGIN
    INSERT INTO area_usage VALUES (new.area_id, 1, new.size)
    ON CONFLICT DO UPDATE SET files = files + 1, bytes = bytes + new.size;
END;
CREATE TRIGGER entry_resized AFTER UPDATE OF size ON entries WHEN new.size <> old.size BEGIN
    UPDATE area_usage SET bytes = bytes + new.size - old.size WHERE area_id = new.area_id;
END;
CREATE TRIGGER entry_removed AFTER DELETE ON entries WHEN old.file_id IS NOT NULL BEGIN
    UPDATE area_usage SET files = files - 1, bytes = bytes - old.size WHERE area_id = old.area_id;
END;
