-- Following a column through the application's migrations: renamed, retyped, dropped and made again.

CREATE FUNCTION names(tbl regclass) RETURNS TABLE (column_name name, record_type text, field text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, attache, pg_temp AS $$
    SELECT coalesce((columns_of(c)).file, c.column_name), c.record_type, c.field FROM tracked_columns c WHERE c.table_id = tbl ORDER BY c.id
$$;

-- A column's present name goes before the name of its field, which another column may have taken since.
CREATE FUNCTION owned_column(tbl text, resolved regclass, col name) RETURNS tracked_columns LANGUAGE plpgsql AS $$
DECLARE
    candidates tracked_columns[] := ARRAY(
        SELECT t FROM tracked_columns t, coalesce((columns_of(t)).file, t.column_name) present
        WHERE col IN (t.field, present)
          AND (t.table_id = resolved OR t.table_name IN (tbl, resolved::text) OR (parse_ident(t.table_name))[2:] = parse_ident(tbl))
        ORDER BY present = col DESC FETCH FIRST ROW WITH TIES);
    c tracked_columns := candidates[1];
BEGIN
    IF cardinality(candidates) <> 1 THEN
        PERFORM cannot_track(format('%s.%s does not name one tracked column', tbl, col));
    ELSIF NOT coalesce(owns(c.table_id), pg_has_role(session_user, c.tracked_by, 'MEMBER') OR pg_has_role(session_user, current_user, 'MEMBER')) THEN
        PERFORM cannot_track(format('only the owner of %s may change how it is tracked', tbl));
    END IF;
    RETURN c;
END $$;

-- `wanted`, or else with the lowest number that makes it differ from all of `taken`.
CREATE FUNCTION free_name(wanted text, taken text[]) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (SELECT candidate FROM generate_series(1, cardinality(taken) + 1) n, concat(wanted, '_' || nullif(n, 1)::text) candidate
        WHERE candidate <> ALL (taken) ORDER BY n LIMIT 1);

CREATE OR REPLACE FUNCTION register_column(tbl regclass, col name, kind text, tenant text, OUT column_id bigint, OUT reader name)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, attache, pg_temp AS $$
DECLARE
    here text := tbl::text;
    earlier tracked_columns;
BEGIN
    -- Anyone may own a temporary table.
    IF NOT owns(tbl) OR NOT EXISTS (SELECT FROM pg_class WHERE oid = tbl AND relkind IN ('r', 'p') AND relpersistence = 'p') THEN
        PERFORM cannot_track(format('only the owner of a logged table may track it, and %s is none of yours', here));
    END IF;
    LOCK tracked_columns IN SHARE ROW EXCLUSIVE MODE;
    SELECT * INTO earlier FROM tracked_columns t WHERE t.table_id = tbl AND (columns_of(t)).file = col;
    IF NOT FOUND THEN
        SELECT * INTO earlier FROM tracked_columns t
        WHERE col IN (t.field, t.column_name) AND (t.record_type = kind OR kind IS NULL AND (t.table_id = tbl OR t.table_name = here))
          -- Not one that lives on in this table under another name.
          AND (t.table_id <> tbl OR (columns_of(t)).file IS NULL)
        ORDER BY t.column_name = col DESC LIMIT 1;
    END IF;
    IF earlier.record_type <> kind THEN
        PERFORM cannot_track(format('the column is tracked as the record type "%s" already', earlier.record_type));
    END IF;
    kind := coalesce(earlier.record_type, kind, (
        -- A table that had this name before keeps its record type.
        SELECT free_name(own.relname, ARRAY(SELECT t.record_type FROM tracked_columns t JOIN pg_class other ON other.oid = t.table_id
                                            WHERE other.relname <> own.relname AND t.table_name <> here))
        FROM pg_class own WHERE own.oid = tbl));
    IF kind !~ '^[^/[:cntrl:]]+$' OR kind IN ('.', '..') OR octet_length(kind) > 255 OR col ~ '[/[:cntrl:]]' THEN
        PERFORM cannot_track('a record type or a column name cannot be empty, or hold a slash or a control character');
    ELSIF EXISTS (SELECT FROM tracked_columns t WHERE t.record_type = kind AND t.table_id <> tbl
                  AND NOT (t.table_name = here AND (pg_has_role(session_user, t.tracked_by, 'MEMBER') OR owns(t.table_id) IS TRUE))) THEN
        PERFORM cannot_track(format('the record type "%s" stands for another table. Pass record_type => ''…''', kind));
    ELSIF NOT EXISTS (SELECT FROM tracked_columns t WHERE t.record_type = kind) AND (
        EXISTS (SELECT FROM records r WHERE r.type = kind AND r.data IS NOT NULL)
        OR EXISTS (SELECT FROM record_files r WHERE r.type = kind AND r.column_id IS NULL
                   AND r.field NOT IN (SELECT attname FROM pg_attribute WHERE attrelid = tbl))) THEN
        PERFORM cannot_track(format('the record type "%s" has records made over HTTP. Pass record_type => ''…''', kind));
    END IF;

    -- Tracking again is how a column is mended after its table was renamed, replaced or restored.
    UPDATE tracked_columns SET table_id = tbl, table_name = here, column_name = col, fixed_tenant = tenant, tracked_by = session_user,
        starts_anew = CASE WHEN earlier.table_id = tbl THEN (columns_of(earlier)).file IS NULL ELSE owns(earlier.table_id) IS NULL END
    WHERE id = earlier.id RETURNING id INTO column_id;
    IF NOT FOUND THEN
        INSERT INTO tracked_columns (record_type, field, table_id, table_name, column_name, fixed_tenant, tracked_by)
        VALUES (kind, free_name(col, ARRAY(SELECT t.field FROM tracked_columns t WHERE t.record_type = kind)), tbl, here, col, tenant, session_user)
        RETURNING id INTO column_id;
    END IF;
    reader := current_user;
END $$;

CREATE FUNCTION drop_all_references(c tracked_columns) RETURNS void LANGUAGE sql AS $$
    SELECT drop_references(c, ARRAY(SELECT (file_id, record_id, '', position)::held FROM record_files WHERE column_id = c.id))
$$;

CREATE OR REPLACE FUNCTION adopt_column(tracked bigint) RETURNS bigint LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, attache, pg_temp SET row_security = off AS $$
DECLARE
    c tracked_columns := (SELECT t FROM tracked_columns t WHERE t.id = tracked);
    fault text := fault_of(c);
    present held[];
    absent bigint;
BEGIN
    IF owns(c.table_id) IS NOT TRUE THEN PERFORM cannot_track('only the table''s owner may track it'); END IF;
    IF fault IS NOT NULL THEN
        PERFORM cannot_track(format('%s. The role %I must see every row: it needs USAGE on the schema, and BYPASSRLS for row-level security', fault, current_user));
    END IF;
    EXECUTE format('SELECT ARRAY(SELECT q::held FROM (%s) q)', held_query(c, c.table_name)) INTO present;

    UPDATE tracked_columns SET starts_anew = false WHERE id = c.id AND starts_anew;
    -- A new row must not show the file of a dropped row that had its key.
    IF c.starts_anew AND cardinality(present) = 0 AND EXISTS (SELECT FROM record_files WHERE column_id = c.id) THEN
        RAISE WARNING 'the column of %.% was dropped and this one is empty, so the files that it held are deleted', c.record_type, c.field;
        PERFORM drop_all_references(c);
    END IF;

    -- Otherwise tracking deletes nothing, so a table that is restored half way cannot cost a file.
    SELECT count(*) INTO absent FROM (
        SELECT file_id FROM record_files WHERE type = c.record_type AND field = c.field EXCEPT SELECT file FROM unnest(present)
    ) missing;
    IF absent > 0 THEN
        PERFORM cannot_track(format(
            '%s files of %s.%s are not in this column. Put their ids back, or untrack it and delete them over HTTP. '
            'A migration that removes a column for good calls attache.untrack(…, delete_files => true)',
            absent, c.record_type, c.field));
    END IF;
    UPDATE record_files r SET column_id = c.id WHERE r.type = c.record_type AND r.field = c.field AND r.column_id IS NULL;
    PERFORM drop_references(c, ARRAY(SELECT m::held FROM (
        SELECT r.file_id, r.record_id COLLATE "default", t.name COLLATE "default", r.position
        FROM record_files r JOIN tenants t ON t.id = r.tenant_id WHERE r.column_id = c.id
        EXCEPT SELECT * FROM unnest(present)) m));
    -- A file that was let go while the triggers were off cannot be attached here. Cleanup takes it back.
    PERFORM add_references(c, ARRAY(
        SELECT p FROM unnest(present) p
        WHERE NOT EXISTS (SELECT FROM record_files r WHERE r.file_id = p.file AND r.column_id = c.id
                          AND r.record_id = p.record AND r.position = p.position)
          AND NOT EXISTS (SELECT FROM files f WHERE f.id = p.file AND is_meant_for(c, f.holder, f.field)
                          AND f.state NOT IN ('ready', 'attached') AND f.verdict IS DISTINCT FROM 'delete'
                          AND f.detached_in IS DISTINCT FROM pg_current_xact_id())));
    RETURN cardinality(present);
END $$;

CREATE OR REPLACE FUNCTION forget_column(tbl text, resolved regclass, col name, OUT column_id bigint, OUT on_table regclass)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, attache, pg_temp AS $$
DECLARE
    c tracked_columns := owned_column(tbl, resolved, col);
BEGIN
    UPDATE record_files r SET column_id = NULL WHERE r.column_id = c.id;
    DELETE FROM tracked_columns WHERE id = c.id;
    DELETE FROM alarms WHERE source = 'search of ' || c.record_type || '.' || c.field;
    column_id := c.id;
    on_table := (SELECT oid FROM pg_class WHERE oid = c.table_id);
END $$;

CREATE FUNCTION empty_column(tbl text, resolved regclass, col name) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, attache, pg_temp AS $$
DECLARE
    c tracked_columns := owned_column(tbl, resolved, col);
BEGIN
    PERFORM drop_all_references(c);
    UPDATE record_types SET fields = (fields::jsonb - c.field)::text WHERE name = c.record_type;
    DELETE FROM record_types WHERE name = c.record_type AND fields = '{}';
END $$;

CREATE FUNCTION untrack(tbl text, col name, delete_files boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF delete_files THEN
        -- Or a write that commits meanwhile would leave its file behind.
        IF attache.owns(to_regclass(tbl)) THEN EXECUTE format('LOCK %s', to_regclass(tbl)); END IF;
        PERFORM attache.empty_column(tbl, to_regclass(tbl), col);
    END IF;
    PERFORM attache.untrack(tbl, col);
END $$;

CREATE FUNCTION note_column_names(tbl regclass) RETURNS SETOF bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, attache, pg_temp AS $$
    UPDATE tracked_columns c SET column_name = coalesce((columns_of(c)).file, column_name) WHERE table_id = tbl AND owns(tbl) RETURNING id
$$;

-- Until `track` is run again, which lets a key or a tenant column change its type.
CREATE FUNCTION pause(tbl regclass) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT attache.owns(tbl) THEN PERFORM attache.cannot_track(format('only the owner of %s may change how it is tracked', tbl)); END IF;
    PERFORM attache.drop_triggers(tbl, id) FROM attache.note_column_names(tbl) id;
END $$;

-- DROP COLUMN … CASCADE takes the trigger that lists the columns with it, and leaves the others.
CREATE FUNCTION what_was_dropped(c tracked_columns) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT CASE WHEN bool_or(attname = c.column_name) THEN 'its column, its key or its tenant column' ELSE 'its column' END
        FROM pg_attribute WHERE attrelid = c.table_id AND (columns_of(c)).file IS NULL HAVING bool_or(attisdropped));

-- They do nothing, so where this role may not drop them they can wait for `untrack`.
CREATE FUNCTION drop_orphan_triggers() RETURNS void LANGUAGE plpgsql SET lock_timeout = '1ms' AS $$
BEGIN
    PERFORM drop_triggers(c.table_id, c.id) FROM tracked_columns c WHERE what_was_dropped(c) IS NOT NULL AND owns(c.table_id);
EXCEPTION WHEN lock_not_available OR insufficient_privilege THEN NULL;
END $$;

ALTER FUNCTION fault_of RENAME TO fault_in_reading;
CREATE FUNCTION fault_of(c tracked_columns) RETURNS text LANGUAGE sql
RETURN coalesce(what_was_dropped(c) || ' was dropped', fault_in_reading(c));

REVOKE EXECUTE ON FUNCTION owned_column, drop_all_references, drop_orphan_triggers, fault_of FROM PUBLIC;
GRANT EXECUTE ON FUNCTION names, empty_column, untrack(text, name, boolean), note_column_names, pause TO PUBLIC;
