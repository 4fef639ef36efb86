-- Tracked columns: columns of the application's own tables that hold file ids.
-- Each id in such a column is mirrored by a row of record_files, so that it reads as a record.

ALTER TABLE tracked_columns
    -- Identity and name must agree, since each alone misses a swapped table. A regclass survives a dump.
    ADD table_id     regclass NOT NULL,
    ADD table_name   text NOT NULL,
    ADD fixed_tenant text,
    ADD tracked_by   name NOT NULL;

CREATE INDEX record_files_by_column ON record_files (column_id, file_id) WHERE column_id IS NOT NULL;

-- The transaction that detached a file may still take that back, so ids can move in any order.
ALTER TABLE files ADD detached_in xid8;

-- Files with two holders, to be looked at again at commit. No row outlives its transaction.
CREATE UNLOGGED TABLE doubly_held (file_id uuid NOT NULL);
CREATE INDEX ON doubly_held (file_id);

CREATE VIEW attachments AS
SELECT f.id, t.name AS tenant, r.type AS record_type, r.record_id, r.field, f.name, f.media_type, f.size
FROM record_files r JOIN files f ON f.id = r.file_id JOIN tenants t ON t.id = r.tenant_id
WHERE t.erasing_since IS NULL;

-- One id in one row of a tracked table.
CREATE TYPE held AS (file uuid, record text, tenant text, position bigint);

CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql
RETURN floor(extract(epoch FROM clock_timestamp()) * 1000);

CREATE FUNCTION history_line(state text, reason text) RETURNS text LANGUAGE sql
RETURN json_build_array(
    now_ms(), state, coalesce(nullif(current_setting('attache.subject', true), ''), session_user), reason
)::text || E'\n';

CREATE FUNCTION trigger_name(column_id bigint, purpose text) RETURNS name LANGUAGE sql IMMUTABLE
RETURN 'attache_' || column_id::text || '_' || purpose;

-- Whether a file was prepared for this column, or has been in it.
CREATE FUNCTION is_meant_for(c tracked_columns, holder text, field text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN coalesce(field = c.field AND starts_with(holder || '/', 'records/' || c.record_type || '/'), false);

-- The columns' names as they are now. A trigger that never fires lists them, and PostgreSQL keeps
-- that list right through renames and restores.
CREATE FUNCTION columns_of(c tracked_columns, OUT file name, OUT is_array boolean, OUT key name, OUT key_type regtype, OUT tenant name)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT f.attname, f.atttypid = 'uuid[]'::regtype, k.attname, k.atttypid,
           -- A table of tenants has its key for a tenant column, and a list cannot name that twice.
           coalesce((SELECT attname FROM pg_attribute WHERE attrelid = g.tgrelid AND attnum = g.tgattr[2]), k.attname)
    INTO file, is_array, key, key_type, tenant
    FROM pg_trigger g
    JOIN pg_attribute f ON f.attrelid = g.tgrelid AND f.attnum = g.tgattr[0] AND f.atttypid IN ('uuid'::regtype, 'uuid[]'::regtype)
    JOIN pg_attribute k ON k.attrelid = g.tgrelid AND k.attnum = g.tgattr[1]
    WHERE g.tgrelid = c.table_id AND g.tgname = trigger_name(c.id, 'columns');
END $$;

-- A query for the ids that the rows of `source` hold, in the shape of `held`. Null if the columns are lost.
-- concat() rather than a cast, which could run a function of the table's owner with Attaché's rights.
CREATE FUNCTION held_query(c tracked_columns, source text) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    names record := columns_of(c);
    tenant text;
BEGIN
    IF names.file IS NULL THEN RETURN NULL; END IF;
    tenant := CASE WHEN c.fixed_tenant IS NULL THEN format('concat(r.%I)', names.tenant) ELSE format('%L::text', c.fixed_tenant) END;
    RETURN format(
        CASE WHEN names.is_array
        THEN 'SELECT u.file, concat(r.%2$I) AS record, %3$s AS tenant, u.position
              FROM %4$s r, unnest(r.%1$I) WITH ORDINALITY u (file, position) WHERE u.file IS NOT NULL'
        ELSE 'SELECT r.%1$I AS file, concat(r.%2$I) AS record, %3$s AS tenant, 1::bigint AS position
              FROM %4$s r WHERE r.%1$I IS NOT NULL' END,
        names.file, names.key, tenant, source);
END $$;
