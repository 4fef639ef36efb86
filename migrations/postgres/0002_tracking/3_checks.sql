-- What cleanup and reconciliation ask of the real columns.
-- With row_security off, a policy that would hide rows is an error instead of an empty answer.

-- Why Attaché cannot be sure that it sees every row of the column, or null if it can. The lock that
-- it takes keeps the answer true until the transaction ends.
CREATE FUNCTION fault_of(c tracked_columns) RETURNS text LANGUAGE plpgsql SET row_security = off SET lock_timeout = '1s' AS $$
DECLARE
    kind "char" := (SELECT relkind FROM pg_class WHERE oid = c.table_id);
    named regclass;
BEGIN
    named := to_regclass(c.table_name);
    IF named IS NULL THEN
        RETURN CASE WHEN kind IS NULL THEN 'its table was dropped' ELSE 'its table was renamed' END;
    ELSIF named <> c.table_id THEN
        RETURN 'its table was replaced by another of the same name';
    END IF;
    EXECUTE format('SELECT FROM (%s) q LIMIT 0', coalesce(held_query(c, c.table_name), 'SELECT'));
    IF to_regclass(c.table_name) IS DISTINCT FROM c.table_id THEN
        RETURN 'its table is being replaced';
    ELSIF (SELECT count(*) FROM pg_trigger
           WHERE tgrelid = c.table_id AND starts_with(tgname, trigger_name(c.id, '')) AND tgenabled = 'A') <> 5
       OR EXISTS (SELECT FROM pg_partition_tree(c.table_id) p JOIN pg_trigger g ON g.tgrelid = p.relid
                  WHERE starts_with(g.tgname, trigger_name(c.id, '')) AND g.tgenabled <> 'A') THEN
        RETURN 'one of its triggers is missing or not ENABLE ALWAYS';
    ELSIF kind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE c.table_id IN (inhrelid, inhparent)) THEN
        RETURN 'its table has become a partition, a parent or a child of another';
    END IF;
    RETURN NULL;
EXCEPTION WHEN OTHERS THEN
    RETURN CASE SQLSTATE WHEN '55P03' THEN 'its table is locked' ELSE SQLERRM END;
END $$;

-- Which of `ids` the real columns hold, each in a row of the file's own tenant. A row with a null
-- holder is a file of a column that cannot be checked. What is found gets its mirror back.
CREATE FUNCTION find_references(ids uuid[]) RETURNS TABLE (file uuid, holder text, field text)
LANGUAGE plpgsql SET row_security = off SET enable_seqscan = on AS $$
DECLARE
    c tracked_columns;
    names record;
    sure boolean;
    alarm text;
    found_here held[];
BEGIN
    FOR c IN SELECT * FROM tracked_columns LOOP
        sure := fault_of(c) IS NULL;
        names := columns_of(c);
        alarm := 'search of ' || c.record_type || '.' || c.field;
        BEGIN
            IF sure THEN
                EXECUTE format(
                    'SELECT array_agg(h::held) FROM (
                        SELECT DISTINCT ON (q.file) q.* FROM (%s) q JOIN files f ON f.id = q.file JOIN tenants t ON t.id = f.tenant_id
                        WHERE q.file = ANY ($1) AND t.name = q.tenant AND NOT f.staged) h',
                    -- Written so that an index on the column is used, a GIN one for an array.
                    held_query(c, format('(SELECT * FROM %s WHERE %I %s)', c.table_name, names.file,
                                         CASE WHEN names.is_array THEN '&& $1' ELSE '= ANY ($1)' END)))
                INTO found_here USING ids;
                DELETE FROM alarms WHERE source = alarm;
            END IF;
        EXCEPTION WHEN query_canceled OR OTHERS THEN
            sure := false;
            INSERT INTO alarms VALUES (alarm, 'The search for references failed: ' || SQLERRM || '. Does the column need an index?', now_ms())
            ON CONFLICT DO NOTHING;
        END;
        IF NOT sure THEN
            RETURN QUERY SELECT f.id, NULL::text, NULL::text FROM files f WHERE f.id = ANY (ids) AND is_meant_for(c, f.holder, f.field);
            CONTINUE;
        END IF;
        PERFORM mirror(c, ARRAY(SELECT h FROM unnest(found_here) h WHERE NOT EXISTS (SELECT FROM record_files r WHERE r.file_id = h.file)));
        RETURN QUERY SELECT h.file, 'records/' || c.record_type || '/' || h.record, c.field FROM unnest(found_here) h;
    END LOOP;
END $$;

-- One page of mirrors whose row no longer holds the file, as after a partition was dropped. They are
-- detached. The last row returned has no record, and its file is where the next page starts.
CREATE FUNCTION mend_stale(column_id bigint, after uuid, dry_run boolean) RETURNS TABLE (file uuid, record text)
LANGUAGE plpgsql SET row_security = off AS $$
DECLARE
    c tracked_columns := (SELECT t FROM tracked_columns t WHERE t.id = column_id);
    names record := columns_of(c);
    page held[];
    stale held[];
BEGIN
    -- One statement, so that mirrors and rows are seen at the same moment.
    EXECUTE format(
        'SELECT array_agg(m::held ORDER BY m.file), array_agg(m::held) FILTER (WHERE NOT EXISTS (
             SELECT FROM (%s) q WHERE q.file = m.file AND q.position = m.position AND q.tenant = m.tenant))
         FROM (SELECT file_id AS file, record_id::text COLLATE "default" AS record,
                      (SELECT name::text COLLATE "default" FROM tenants t WHERE t.id = tenant_id) AS tenant, position
               FROM record_files WHERE column_id = $1 AND file_id > $2 ORDER BY file_id LIMIT 5000) m',
        held_query(c, format('(SELECT * FROM %s own WHERE own.%I = m.record::%s)', c.table_name, names.key, names.key_type)))
    INTO page, stale USING c.id, after;
    IF stale IS NOT NULL AND NOT dry_run THEN PERFORM drop_references(c, stale); END IF;
    RETURN QUERY SELECT s.file, s.record FROM unnest(stale) s;
    RETURN QUERY SELECT (page[cardinality(page)]).file, NULL::text WHERE page IS NOT NULL;
END $$;

-- One page of ids that were written without the triggers. `outcome` is 'attached' for a ready file,
-- 'released' for one that cleanup has to take back, and 'dangling' for one that cannot be had. The
-- last row returned is 'next', and its record is where the next page starts.
CREATE FUNCTION mend_unseen(column_id bigint, after text, dry_run boolean) RETURNS TABLE (file uuid, record text, outcome text)
LANGUAGE plpgsql SET row_security = off AS $$
DECLARE
    c tracked_columns := (SELECT t FROM tracked_columns t WHERE t.id = column_id);
    names record := columns_of(c);
    page text := format('(SELECT * FROM %s WHERE $1 IS NULL OR %I > $1::%s ORDER BY %2$I LIMIT 5000)', c.table_name, names.key, names.key_type);
    unseen held[];
    last_key text;
    h held;
BEGIN
    EXECUTE format(
        'SELECT ARRAY(SELECT q::held FROM (%s) q WHERE NOT EXISTS (
                    SELECT FROM record_files m WHERE m.file_id = q.file AND m.column_id = $2 AND m.record_id || '''' = q.record)),
                (SELECT concat(p.%I) FROM %s p ORDER BY p.%2$I DESC LIMIT 1)', held_query(c, page), names.key, page)
    INTO unseen, last_key USING after, c.id;
    FOREACH h IN ARRAY unseen LOOP
        file := h.file;
        record := h.record;
        SELECT CASE WHEN f.state = 'ready' AND is_meant_for(c, f.holder, f.field) THEN 'attached'
                    WHEN f.state NOT IN ('preparing', 'attached') AND f.verdict IS DISTINCT FROM 'delete' THEN 'released' END
        INTO outcome FROM files f JOIN tenants t ON t.id = f.tenant_id
        WHERE f.id = h.file AND t.name = h.tenant AND NOT f.staged FOR UPDATE OF f;
        outcome := coalesce(outcome, 'dangling');
        IF outcome = 'attached' AND NOT dry_run THEN PERFORM add_references(c, ARRAY[h]); END IF;
        RETURN NEXT;
    END LOOP;
    RETURN QUERY SELECT NULL::uuid, last_key, 'next' WHERE last_key IS NOT NULL;
END $$;
