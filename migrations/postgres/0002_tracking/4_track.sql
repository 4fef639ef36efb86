-- track() and untrack() run with the rights of their caller, who owns the table. What they change in
-- Attaché's own tables goes through two functions that check that ownership themselves.

CREATE FUNCTION cannot_track(reason text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'Attaché cannot do that: %', reason USING ERRCODE = '42T01';
END $$;

CREATE FUNCTION owns(tbl regclass) RETURNS boolean LANGUAGE sql STABLE
RETURN (SELECT pg_has_role(session_user, relowner, 'MEMBER') FROM pg_class WHERE oid = tbl);

-- Returns the column's id, and the role that has to read the table.
CREATE FUNCTION register_column(tbl regclass, col name, kind text, tenant text, OUT column_id bigint, OUT reader name)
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
        WHERE t.field = col AND (t.record_type = kind OR kind IS NULL AND (t.table_id = tbl OR t.table_name = here));
    END IF;
    IF earlier.record_type <> kind THEN
        PERFORM cannot_track(format('the column is tracked as the record type "%s" already', earlier.record_type));
    END IF;
    kind := coalesce(earlier.record_type, kind, (SELECT relname FROM pg_class WHERE oid = tbl));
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
    UPDATE tracked_columns SET table_id = tbl, table_name = here, fixed_tenant = tenant, tracked_by = session_user
    WHERE id = earlier.id RETURNING id INTO column_id;
    IF NOT FOUND THEN
        INSERT INTO tracked_columns (record_type, field, table_id, table_name, fixed_tenant, tracked_by)
        VALUES (kind, col, tbl, here, tenant, session_user) RETURNING id INTO column_id;
    END IF;
    reader := current_user;
END $$;

-- Checks and attaches the ids that are in the column already, and returns how many files it holds.
CREATE FUNCTION adopt_column(tracked bigint) RETURNS bigint LANGUAGE plpgsql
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

    -- Tracking deletes nothing, so a table that is restored half way cannot cost a file.
    SELECT count(*) INTO absent FROM (
        SELECT file_id FROM record_files WHERE type = c.record_type AND field = c.field EXCEPT SELECT file FROM unnest(present)
    ) missing;
    IF absent > 0 THEN
        PERFORM cannot_track(format(
            '%s files of %s.%s are not in this column. Put their ids back, or untrack it and delete them over HTTP',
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

-- Its files stay attached, as those of ordinary records. Returns the triggers' table, if it still exists.
CREATE FUNCTION forget_column(tbl text, resolved regclass, col name, OUT column_id bigint, OUT on_table regclass)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, attache, pg_temp AS $$
DECLARE
    c tracked_columns;
    candidates tracked_columns[] := ARRAY(
        SELECT t FROM tracked_columns t WHERE col IN (t.field, (columns_of(t)).file)
        AND (t.table_id = resolved OR t.table_name IN (tbl, resolved::text) OR (parse_ident(t.table_name))[2:] = parse_ident(tbl)));
BEGIN
    IF cardinality(candidates) <> 1 THEN
        PERFORM cannot_track(format('%s.%s does not name one tracked column', tbl, col));
    END IF;
    c := candidates[1];
    IF NOT coalesce(owns(c.table_id), pg_has_role(session_user, c.tracked_by, 'MEMBER') OR pg_has_role(session_user, current_user, 'MEMBER')) THEN
        PERFORM cannot_track(format('only the owner of %s may untrack it', tbl));
    END IF;
    UPDATE record_files r SET column_id = NULL WHERE r.column_id = c.id;
    DELETE FROM tracked_columns WHERE id = c.id;
    DELETE FROM alarms WHERE source = 'search of ' || c.record_type || '.' || c.field;
    column_id := c.id;
    on_table := (SELECT oid FROM pg_class WHERE oid = c.table_id);
END $$;

CREATE FUNCTION drop_triggers(tbl regclass, column_id bigint) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_trigger name;
BEGIN
    FOR found_trigger IN SELECT tgname FROM pg_trigger WHERE tgrelid = tbl AND starts_with(tgname, attache.trigger_name(column_id, '')) LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', found_trigger, tbl);
    END LOOP;
END $$;

CREATE FUNCTION track(tbl regclass, col name, tenant_column name DEFAULT NULL, tenant text DEFAULT NULL, record_type text DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, attache, pg_temp AS $$
DECLARE
    plain CONSTANT regtype[] := '{text, varchar, smallint, integer, bigint, uuid}';
    relation pg_class := (SELECT r FROM pg_class r WHERE oid = tbl);
    file pg_attribute := (SELECT a FROM pg_attribute a WHERE attrelid = tbl AND attname = col AND NOT attisdropped);
    owner pg_attribute := (SELECT a FROM pg_attribute a WHERE attrelid = tbl AND attname = tenant_column AND NOT attisdropped);
    key pg_attribute := (SELECT a FROM pg_index i JOIN pg_attribute a ON a.attrelid = tbl AND a.attnum = i.indkey[0]
                         WHERE i.indrelid = tbl AND i.indisprimary AND i.indnkeyatts = 1);
    refusal text := CASE
        WHEN NOT owns(tbl) THEN 'only its owner may track it'
        WHEN relation.relkind NOT IN ('r', 'p') OR relation.relpersistence <> 'p' THEN 'it is not an ordinary, logged table'
        WHEN relation.relispartition THEN 'it is a partition. Track the partitioned table'
        WHEN relation.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE tbl IN (inhrelid, inhparent))
            THEN 'it takes part in inheritance, where triggers miss rows'
        WHEN file.attname IS NULL THEN format('it has no column "%s"', col)
        WHEN file.atttypid NOT IN ('uuid'::regtype, 'uuid[]'::regtype) OR file.attgenerated <> '' OR col IN (key.attname, tenant_column)
            THEN format('"%s" must be a uuid or uuid[] column of its own', col)
        WHEN key.attname IS NULL THEN 'it needs a primary key of one column, not a composite one'
        WHEN key.atttypid <> ALL (plain) THEN 'its primary key must be text, an integer or a uuid'
        WHEN (tenant_column IS NULL) = (tenant IS NULL) THEN 'give either tenant_column => ''…'' or a fixed tenant => ''…'''
        WHEN tenant_column IS NOT NULL AND (owner.atttypid = ANY (plain)) IS NOT TRUE
            THEN format('"%s" must be one of its columns, and text, an integer or a uuid', tenant_column)
    END;
    registered record;
    listed text := concat_ws(', ', quote_ident(col), quote_ident(key.attname), quote_ident(nullif(tenant_column, key.attname)));
    -- Statement triggers are three times as fast in bulk, but miss a write straight to a partition.
    by_row boolean := relation.relkind = 'p';
    definition record;
BEGIN
    IF refusal IS NOT NULL THEN PERFORM cannot_track(format('%s: %s', tbl, refusal)); END IF;
    EXECUTE format('LOCK %s IN SHARE ROW EXCLUSIVE MODE', tbl);
    registered := register_column(tbl, col, record_type, tenant);
    PERFORM drop_triggers(tbl, registered.column_id);
    FOR definition IN SELECT * FROM (VALUES
        ('columns', 'UPDATE OF ' || listed, 'FOR EACH STATEMENT WHEN (false)'),
        ('truncate', 'TRUNCATE', ''),
        ('insert', 'INSERT', CASE WHEN by_row THEN 'FOR EACH ROW' ELSE 'REFERENCING NEW TABLE new_rows' END),
        ('update', 'UPDATE', CASE WHEN by_row THEN 'FOR EACH ROW' ELSE 'REFERENCING OLD TABLE old_rows NEW TABLE new_rows' END),
        ('delete', 'DELETE', CASE WHEN by_row THEN 'FOR EACH ROW' ELSE 'REFERENCING OLD TABLE old_rows' END)
    ) AS wanted (purpose, event, level) LOOP
        -- ALWAYS, or session_replication_role = replica would skip it.
        EXECUTE format(
            'CREATE TRIGGER %1$I AFTER %2$s ON %3$s %4$s EXECUTE FUNCTION attache.on_change(%5$L); ALTER TABLE %3$s ENABLE ALWAYS TRIGGER %1$I',
            trigger_name(registered.column_id, definition.purpose), definition.event, tbl, definition.level, registered.column_id);
    END LOOP;
    IF NOT has_table_privilege(registered.reader, tbl, 'SELECT') THEN
        EXECUTE format('GRANT SELECT ON %s TO %I', tbl, registered.reader);
    END IF;
    RETURN adopt_column(registered.column_id);
END $$;

-- The table is text, so that one which was dropped can still be named.
CREATE FUNCTION untrack(tbl text, col name) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    forgotten record := attache.forget_column(tbl, to_regclass(tbl), col);
BEGIN
    PERFORM attache.drop_triggers(forgotten.on_table, forgotten.column_id);
END $$;

GRANT USAGE ON SCHEMA attache TO PUBLIC;
REVOKE EXECUTE ON FUNCTION drop_references, refuse_unusable, mirror, add_references, check_single_holder,
    fault_of, find_references, mend_stale, mend_unseen FROM PUBLIC;
GRANT EXECUTE ON FUNCTION track, untrack, on_change, register_column, adopt_column, forget_column, drop_triggers,
    trigger_name, owns, cannot_track TO PUBLIC;
