-- What happens inside the application's transaction. It locks the rows of the files that it touches
-- and nothing else, so transactions with different files never wait for each other.
--
-- The planner settings keep every statement on its index: a plan made for one bulk change is cached,
-- and must serve the one-row changes after it as well.

CREATE FUNCTION drop_references(c tracked_columns, gone held[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET enable_material = off SET jit = off AS $$
DECLARE
    freed uuid[];
    line text := history_line('detached', 'left a tracked column');
    moment bigint := now_ms();
BEGIN
    WITH dropped AS (
        DELETE FROM record_files WHERE ctid = ANY (ARRAY(
            SELECT m.ctid FROM unnest(gone) g, LATERAL (
                SELECT r.ctid FROM record_files r
                WHERE r.column_id = c.id AND r.file_id = g.file AND r.record_id || '' = g.record AND r.position = g.position LIMIT 1
            ) m))
        RETURNING file_id
    )
    SELECT array_agg(file_id) INTO freed FROM dropped;

    WITH detached AS (
        UPDATE files f
        SET state = 'detached', due_at = moment, changed_at = moment, detached_in = pg_current_xact_id(), history = history || line
        WHERE f.id = ANY (freed) AND f.state = 'attached'
          AND NOT EXISTS (SELECT FROM record_files r WHERE r.file_id = f.id OFFSET 0)
        RETURNING tenant_id, size
    )
    INSERT INTO usage (tenant_id, files, bytes) SELECT tenant_id, -count(*), -sum(size) FROM detached GROUP BY tenant_id;
END $$;

CREATE FUNCTION refuse_unusable(c tracked_columns, added held[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    bad record;
    place text := c.record_type || '.' || c.field;
BEGIN
    SELECT * INTO bad FROM (
        SELECT a.file, a.tenant, f.state, f.holder, f.field, CASE
            WHEN f.state IS NULL THEN 'unknown'
            WHEN f.tenant <> a.tenant THEN 'tenant'
            WHEN NOT is_meant_for(c, f.holder, f.field) THEN 'column'
            WHEN f.state NOT IN ('ready', 'attached')
                 AND (f.state <> 'detached' OR f.detached_in IS DISTINCT FROM pg_current_xact_id()) THEN 'state'
        END AS fault
        FROM unnest(added) a LEFT JOIN LATERAL (
            SELECT state, holder, field, detached_in, (SELECT name FROM tenants t WHERE t.id = tenant_id) AS tenant
            FROM files WHERE id = a.file OFFSET 0
        ) f ON true
    ) checked WHERE fault IS NOT NULL LIMIT 1;

    CASE bad.fault
    WHEN 'unknown' THEN
        RAISE 'Attaché has no file % for %', bad.file, place
        USING ERRCODE = '23T01', HINT = 'Write the id that POST /v1/tenants/{tenant}/prepared answered with. Above READ COMMITTED, prepare it before BEGIN.';
    WHEN 'state' THEN
        RAISE 'file % is %, and % takes only a file that is ready', bad.file, bad.state, place
        USING ERRCODE = '23T01', HINT = 'It expired, or was replaced or deleted after this row was read. Read the row again, or prepare a new file.';
    WHEN 'tenant' THEN
        RAISE 'file % does not belong to the tenant "%" of this row of %', bad.file, bad.tenant, place
        USING ERRCODE = '23T02', HINT = 'Prepare the file for the row''s tenant. A row that holds files cannot change its tenant.';
    WHEN 'column' THEN
        RAISE 'file % was not prepared for %', bad.file, place
        USING ERRCODE = '23T03', HINT = format('Prepare it with ?type=%s&field=%s. An upload''s id must be prepared first.', c.record_type, c.field);
    ELSE NULL;
    END CASE;
END $$;

CREATE FUNCTION mirror(c tracked_columns, added held[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO record_files (file_id, tenant_id, type, record_id, field, position, column_id)
    SELECT a.file, (SELECT tenant_id FROM files WHERE id = a.file), c.record_type, a.record, c.field, a.position, c.id
    FROM unnest(added) a;
END $$;

CREATE FUNCTION add_references(c tracked_columns, added held[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    ids uuid[] := ARRAY(SELECT file FROM unnest(added));
    line text := history_line('attached', 'written to a tracked column');
    moment bigint := now_ms();
BEGIN
    PERFORM FROM files WHERE id = ANY (ids) ORDER BY id FOR UPDATE;
    PERFORM refuse_unusable(c, added);
    PERFORM mirror(c, added);

    WITH attached AS (
        UPDATE files f
        SET state = 'attached', due_at = NULL, changed_at = moment, was_attached = true, detached_in = NULL,
            holder = (SELECT 'records/' || r.type || '/' || r.record_id FROM record_files r WHERE r.file_id = f.id LIMIT 1),
            -- A file that only moves was never detached, as far as any other transaction can tell.
            history = CASE f.state WHEN 'ready' THEN history || line ELSE regexp_replace(history, '[^\n]*\n$', '') END
        WHERE f.id = ANY (ids) AND f.state <> 'attached'
        RETURNING tenant_id, size, id
    )
    INSERT INTO usage (tenant_id, files, bytes)
    SELECT tenant_id, count(*), sum(size) FROM attached
    -- The statement's snapshot still has the state from before. A ready file counts already.
    WHERE (SELECT state FROM files old WHERE old.id = attached.id) = 'detached' GROUP BY tenant_id;

    INSERT INTO doubly_held SELECT file_id FROM record_files WHERE file_id = ANY (ids) GROUP BY file_id HAVING count(*) > 1;
END $$;

CREATE FUNCTION check_single_holder() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, attache, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    holders text[] := ARRAY(SELECT 'records/' || type || '/' || record_id FROM record_files WHERE file_id = NEW.file_id);
BEGIN
    IF cardinality(holders) > 1 THEN
        RAISE 'file % is in more than one place', NEW.file_id
        USING ERRCODE = '23T04', HINT = 'A file stands in one row only, and once. Prepare a second file for the other place.';
    END IF;
    UPDATE files SET holder = holders[1] WHERE id = NEW.file_id AND holder <> holders[1];
    DELETE FROM doubly_held WHERE file_id = NEW.file_id;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER single_holder AFTER INSERT ON doubly_held DEFERRABLE INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION check_single_holder();
ALTER TABLE doubly_held ENABLE ALWAYS TRIGGER single_holder;

CREATE FUNCTION on_change() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, attache, pg_temp SET jit = off AS $$
DECLARE
    c tracked_columns;
    before_query text;
    after_query text;
    nothing CONSTANT text := 'SELECT NULL::uuid, NULL::text, NULL::text, NULL::bigint WHERE false';
    gone held[];
    added held[];
BEGIN
    -- Anyone may put this function on a table of their own, and there it does nothing.
    SELECT * INTO c FROM tracked_columns
    WHERE id = TG_ARGV[0]::bigint AND table_id IN (TG_RELID::regclass, pg_partition_root(TG_RELID));
    IF NOT FOUND THEN RETURN NULL; END IF;

    IF TG_OP = 'TRUNCATE' THEN
        gone := ARRAY(SELECT (file_id, record_id, '', position)::held FROM record_files WHERE column_id = c.id);
    ELSE
        before_query := CASE WHEN TG_OP = 'INSERT' THEN nothing
                             ELSE held_query(c, CASE TG_LEVEL WHEN 'ROW' THEN '(SELECT ($1).*)' ELSE 'old_rows' END) END;
        after_query := CASE WHEN TG_OP = 'DELETE' THEN nothing
                            ELSE held_query(c, CASE TG_LEVEL WHEN 'ROW' THEN '(SELECT ($2).*)' ELSE 'new_rows' END) END;
        -- With its column dropped, the table goes on working and cleanup raises the alarm.
        IF before_query IS NULL OR after_query IS NULL THEN RETURN NULL; END IF;
        EXECUTE format(
            'SELECT array_agg((file, record, tenant, position)::held) FILTER (WHERE change < 0),
                    array_agg((file, record, tenant, position)::held) FILTER (WHERE change > 0)
             FROM (SELECT file, record, tenant, position, sum(change) AS change
                   FROM (SELECT *, -1 FROM (%s) b UNION ALL SELECT *, 1 FROM (%s) a) u (file, record, tenant, position, change)
                   GROUP BY 1, 2, 3, 4) changes', before_query, after_query)
        INTO gone, added USING OLD, NEW;
    END IF;

    IF cardinality(gone) > 0 THEN PERFORM drop_references(c, gone); END IF;
    IF cardinality(added) > 0 THEN PERFORM add_references(c, added); END IF;
    RETURN NULL;
END $$;
