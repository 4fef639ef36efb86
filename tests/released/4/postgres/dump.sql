
-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA attache;


CREATE TYPE attache.held AS (
	file uuid,
	record text,
	tenant text,
	"position" bigint
);


SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE attache.tracked_columns (
    id bigint NOT NULL,
    record_type text NOT NULL COLLATE pg_catalog."C",
    field text NOT NULL COLLATE pg_catalog."C",
    table_id regclass NOT NULL,
    table_name text NOT NULL,
    fixed_tenant text,
    tracked_by name NOT NULL
);


CREATE FUNCTION attache.add_references(c attache.tracked_columns, added attache.held[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $_$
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
END $_$;


CREATE FUNCTION attache.adopt_column(tracked bigint) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'attache', 'pg_temp'
    SET row_security TO 'off'
    AS $$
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


CREATE FUNCTION attache.cannot_track(reason text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE 'Attaché cannot do that: %', reason USING ERRCODE = '42T01';
END $$;


CREATE FUNCTION attache.check_single_holder() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'attache', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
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


CREATE FUNCTION attache.columns_of(c attache.tracked_columns, OUT file name, OUT is_array boolean, OUT key name, OUT key_type regtype, OUT tenant name) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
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


CREATE FUNCTION attache.drop_references(c attache.tracked_columns, gone attache.held[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_material TO 'off'
    SET jit TO 'off'
    AS $$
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


CREATE FUNCTION attache.drop_triggers(tbl regclass, column_id bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    found_trigger name;
BEGIN
    FOR found_trigger IN SELECT tgname FROM pg_trigger WHERE tgrelid = tbl AND starts_with(tgname, attache.trigger_name(column_id, '')) LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', found_trigger, tbl);
    END LOOP;
END $$;


CREATE FUNCTION attache.fault_of(c attache.tracked_columns) RETURNS text
    LANGUAGE plpgsql
    SET row_security TO 'off'
    SET lock_timeout TO '1s'
    AS $$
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


CREATE FUNCTION attache.find_references(ids uuid[]) RETURNS TABLE(file uuid, holder text, field text)
    LANGUAGE plpgsql
    SET row_security TO 'off'
    SET enable_seqscan TO 'on'
    AS $_$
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
END $_$;


CREATE FUNCTION attache.forget_column(tbl text, resolved regclass, col name, OUT column_id bigint, OUT on_table regclass) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'attache', 'pg_temp'
    AS $$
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


CREATE FUNCTION attache.held_query(c attache.tracked_columns, source text) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $_$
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
END $_$;


CREATE FUNCTION attache.now_ms() RETURNS bigint
    LANGUAGE sql
    RETURN floor((EXTRACT(epoch FROM clock_timestamp()) * (1000)::numeric));


CREATE FUNCTION attache.history_line(state text, reason text) RETURNS text
    LANGUAGE sql
    RETURN ((json_build_array(attache.now_ms(), state, COALESCE(NULLIF(current_setting('attache.subject'::text, true), ''::text), (SESSION_USER)::text), reason))::text || '
'::text);


CREATE FUNCTION attache.is_meant_for(c attache.tracked_columns, holder text, field text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN COALESCE(((field = (c).field) AND starts_with((holder || '/'::text), (('records/'::text || (c).record_type) || '/'::text))), false);


CREATE FUNCTION attache.mend_stale(column_id bigint, after uuid, dry_run boolean) RETURNS TABLE(file uuid, record text)
    LANGUAGE plpgsql
    SET row_security TO 'off'
    AS $_$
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
END $_$;


CREATE FUNCTION attache.mend_unseen(column_id bigint, after text, dry_run boolean) RETURNS TABLE(file uuid, record text, outcome text)
    LANGUAGE plpgsql
    SET row_security TO 'off'
    AS $_$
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
END $_$;


CREATE FUNCTION attache.mirror(c attache.tracked_columns, added attache.held[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO record_files (file_id, tenant_id, type, record_id, field, position, column_id)
    SELECT a.file, (SELECT tenant_id FROM files WHERE id = a.file), c.record_type, a.record, c.field, a.position, c.id
    FROM unnest(added) a;
END $$;


CREATE FUNCTION attache.on_change() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'attache', 'pg_temp'
    SET jit TO 'off'
    AS $_$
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
END $_$;


CREATE FUNCTION attache.owns(tbl regclass) RETURNS boolean
    LANGUAGE sql STABLE
    RETURN (SELECT pg_has_role(SESSION_USER, pg_class.relowner, 'MEMBER'::text) AS pg_has_role FROM pg_class WHERE (pg_class.oid = (owns.tbl)::oid));


CREATE FUNCTION attache.refuse_unusable(c attache.tracked_columns, added attache.held[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


CREATE FUNCTION attache.register_column(tbl regclass, col name, kind text, tenant text, OUT column_id bigint, OUT reader name) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'attache', 'pg_temp'
    AS $_$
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
END $_$;


CREATE FUNCTION attache.track(tbl regclass, col name, tenant_column name DEFAULT NULL::name, tenant text DEFAULT NULL::text, record_type text DEFAULT NULL::text) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'attache', 'pg_temp'
    AS $_$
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
END $_$;


CREATE FUNCTION attache.trigger_name(column_id bigint, purpose text) RETURNS name
    LANGUAGE sql IMMUTABLE
    RETURN ((('attache_'::text || (column_id)::text) || '_'::text) || purpose);


CREATE FUNCTION attache.untrack(tbl text, col name) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    forgotten record := attache.forget_column(tbl, to_regclass(tbl), col);
BEGIN
    PERFORM attache.drop_triggers(forgotten.on_table, forgotten.column_id);
END $$;


CREATE TABLE attache.alarms (
    source text NOT NULL,
    detail text NOT NULL,
    raised_at bigint NOT NULL
);


CREATE TABLE attache.areas (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C"
);


CREATE TABLE attache.attache_migrations (
    version bigint NOT NULL,
    oldest_reader bigint NOT NULL,
    applied_at bigint NOT NULL
);


CREATE TABLE attache.files (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    state text NOT NULL,
    staged boolean NOT NULL,
    name text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    media_type text DEFAULT ''::text NOT NULL,
    size bigint DEFAULT 0 NOT NULL,
    blake3 text DEFAULT ''::text NOT NULL,
    uploader text,
    holder text COLLATE pg_catalog."C",
    field text COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    changed_at bigint NOT NULL,
    due_at bigint,
    was_attached boolean DEFAULT false NOT NULL,
    doomed boolean DEFAULT false NOT NULL,
    verdict text,
    claim uuid,
    attempts bigint DEFAULT 0 NOT NULL,
    failure text,
    quarantined_until bigint,
    settle_at bigint,
    history text NOT NULL,
    detached_in xid8
);


CREATE TABLE attache.record_files (
    file_id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    record_id text NOT NULL COLLATE pg_catalog."C",
    field text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    column_id bigint
);


CREATE TABLE attache.tenants (
    id uuid NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    erasing_since bigint,
    token_epoch bigint DEFAULT 0 NOT NULL
);


CREATE VIEW attache.attachments AS
 SELECT f.id,
    t.name AS tenant,
    r.type AS record_type,
    r.record_id,
    r.field,
    f.name,
    f.media_type,
    f.size
   FROM ((attache.record_files r
     JOIN attache.files f ON ((f.id = r.file_id)))
     JOIN attache.tenants t ON ((t.id = r.tenant_id)))
  WHERE (t.erasing_since IS NULL);


CREATE UNLOGGED TABLE attache.doubly_held (
    file_id uuid NOT NULL
);


CREATE TABLE attache.entries (
    id uuid NOT NULL,
    area_id uuid NOT NULL,
    parent_id uuid NOT NULL,
    kind text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    name_key text NOT NULL COLLATE pg_catalog."C",
    file_id uuid,
    size bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    version_of uuid,
    binned_at bigint,
    binned_by text,
    binned_path text
);


CREATE TABLE attache.idempotency (
    tenant_id uuid NOT NULL,
    key_hash text NOT NULL,
    fingerprint text NOT NULL,
    answer text NOT NULL,
    created_at bigint NOT NULL
);


CREATE TABLE attache.imported (
    file_id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    identity text NOT NULL,
    stamp text NOT NULL
);


CREATE TABLE attache.jobs (
    name text NOT NULL COLLATE pg_catalog."C",
    runner uuid,
    lease_until bigint DEFAULT 0 NOT NULL,
    finished_at bigint,
    report text
);


CREATE TABLE attache.meta (
    key text NOT NULL,
    value text NOT NULL
);


CREATE TABLE attache.pieces (
    resumable_id uuid NOT NULL,
    start bigint NOT NULL,
    file_id uuid NOT NULL
);


CREATE TABLE attache.record_types (
    name text NOT NULL COLLATE pg_catalog."C",
    fields text NOT NULL
);


CREATE TABLE attache.records (
    tenant_id uuid NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    created_at bigint NOT NULL,
    data text
);


CREATE TABLE attache.replicas (
    id uuid NOT NULL,
    seen_at bigint NOT NULL
);


CREATE TABLE attache.resumables (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    uploader text,
    name text NOT NULL,
    field text,
    accept text NOT NULL,
    length bigint NOT NULL,
    received bigint DEFAULT 0 NOT NULL,
    writer uuid,
    file_id uuid,
    expires_at bigint NOT NULL
);


CREATE TABLE attache.settings (
    tenant_id uuid NOT NULL,
    key text NOT NULL,
    value text NOT NULL
);


CREATE TABLE attache.subject_epochs (
    tenant_id uuid NOT NULL,
    subject text NOT NULL,
    epoch bigint NOT NULL
);


CREATE TABLE attache.tenant_keys (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    hash text NOT NULL,
    name text COLLATE pg_catalog."C",
    created_at bigint NOT NULL
);


ALTER TABLE attache.tracked_columns ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME attache.tracked_columns_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE attache.usage (
    tenant_id uuid NOT NULL,
    files bigint NOT NULL,
    bytes bigint NOT NULL
);


CREATE TABLE public.invoices (
    id bigint NOT NULL,
    org text NOT NULL,
    pdf uuid,
    scans uuid[]
);




INSERT INTO attache.areas VALUES
	('03bb2cc3-dc64-7895-afc5-7072d226c463', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'p1'),
	('03bb2cc3-dd95-7236-9b89-8e773a7ee270', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'imported');


INSERT INTO attache.attache_migrations VALUES
	(1, 1, 4102444800736),
	(2, 2, 4102444800736),
	(3, 3, 4102444800736),
	(4, 4, 4102444800736);




INSERT INTO attache.entries VALUES
	('03bb2cc3-dc69-71b6-b479-80a7b82a41c5', '03bb2cc3-dc64-7895-afc5-7072d226c463', '03bb2cc3-dc64-7895-afc5-7072d226c463', 'folder', 'Plans', 'plans', NULL, 0, 4102444801120, 4102444801120, NULL, NULL, NULL, NULL),
	('03bb2cc3-dc6b-750c-8f92-7620218b080f', '03bb2cc3-dc64-7895-afc5-7072d226c463', '03bb2cc3-dc69-71b6-b479-80a7b82a41c5', 'folder', '2100', '2100', NULL, 0, 4102444801120, 4102444801120, NULL, NULL, NULL, NULL),
	('03bb2cc3-dc6c-79bd-a3a6-3b2b9df60ec9', '03bb2cc3-dc64-7895-afc5-7072d226c463', '03bb2cc3-dc6b-750c-8f92-7620218b080f', 'document', 'plan.txt', 'plan.txt', '03bb2cc3-dc77-7d7d-9a60-2f0c4b74b2bf', 18, 4102444801120, 4102444801150, NULL, NULL, NULL, NULL),
	('03bb2cc3-dc86-70c2-9b5c-f99954800dad', '03bb2cc3-dc64-7895-afc5-7072d226c463', '03bb2cc3-dc6b-750c-8f92-7620218b080f', 'document', 'plan.txt', 'plan.txt', '03bb2cc3-dc58-7bc8-bbae-e3f2e17b3706', 18, 4102444801150, 4102444801150, '03bb2cc3-dc6c-79bd-a3a6-3b2b9df60ec9', 4102444801150, 'admin', 'Plans/2100/plan.txt'),
	('03bb2cc3-dcb1-71f8-89f7-e65f219f9993', '03bb2cc3-dc64-7895-afc5-7072d226c463', '03bb2cc3-dc64-7895-afc5-7072d226c463', 'document', 'taken.txt', 'taken.txt', '03bb2cc3-dca1-7855-952c-61da104e00cd', 15, 4102444801193, 4102444801193, NULL, NULL, NULL, NULL),
	('03bb2cc3-dcd3-7279-aef5-270ad03ae8cc', '03bb2cc3-dc64-7895-afc5-7072d226c463', '03bb2cc3-dc69-71b6-b479-80a7b82a41c5', 'document', 'Straße.png', 'strasse.png', '03bb2cc3-dcc5-7dec-9416-7dbbe2c9378c', 69, 4102444801229, 4102444801229, NULL, NULL, NULL, NULL),
	('03bb2cc3-dcda-7157-b205-719caa8ffd46', '03bb2cc3-dc64-7895-afc5-7072d226c463', '03bb2cc3-dc64-7895-afc5-7072d226c463', 'folder', 'Empty', 'empty', NULL, 0, 4102444801240, 4102444801240, NULL, NULL, NULL, NULL),
	('03bb2cc3-dcec-7c41-a6f6-da5a8041e3ad', '03bb2cc3-dc64-7895-afc5-7072d226c463', '03bb2cc3-dceb-7dfc-8275-cf415f0cf2eb', 'document', 'inner.txt', 'inner.txt', '03bb2cc3-dcdf-715d-a834-61a84ac31ed5', 19, 4102444801254, 4102444801254, NULL, NULL, NULL, NULL),
	('03bb2cc3-dceb-7dfc-8275-cf415f0cf2eb', '03bb2cc3-dc64-7895-afc5-7072d226c463', '03bb2cc3-dc64-7895-afc5-7072d226c463', 'folder', 'Old', 'old', NULL, 0, 4102444801254, 4102444801254, NULL, 4102444801265, 'u7', 'Old'),
	('03bb2cc3-dd98-71ff-8a50-8b0038d353ad', '03bb2cc3-dd95-7236-9b89-8e773a7ee270', '03bb2cc3-dd95-7236-9b89-8e773a7ee270', 'document', 'notes.txt', 'notes.txt', '03bb2cc3-dd83-77fe-a295-482c21c691ef', 18, 4102444801421, 4102444801421, NULL, NULL, NULL, NULL);


INSERT INTO attache.files VALUES
	('03bb2cc3-dc00-7638-8c84-be3ac911ea5a', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'abandoned', true, '', 'text/plain', 15, '', 'u7', NULL, NULL, 4102444801024, 4102444801060, 4102448401060, false, false, 'delete', NULL, 0, NULL, NULL, NULL, '[4102444801024,"preparing","u7","started"]
[4102444801031,"ready","u7","checked"]
[4102444801060,"abandoned","u7","saved"]
', NULL),
	('03bb2cc3-dba1-7055-aaee-82553ebad111', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'Résumé.txt', 'text/plain', 18, '77ead92a2eec8a88de46923aef96cd72c853be79c6d52a3bcc1051171884d56e', NULL, 'records/job/42', 'resume', 4102444800929, 4102444800937, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444800929,"preparing","admin","started"]
[4102444800937,"ready","admin","checked"]
[4102444800937,"attached","admin","uploaded"]
', NULL),
	('03bb2cc3-dc19-7f27-b0ab-4e100ddab164', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'saved.txt', 'text/plain', 15, 'db91903d575346019901d6c2f131949ef9c6f4541d5e0694b1526044d37f60b3', 'u7', 'records/job/42', 'photos', 4102444801049, 4102444801060, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801049,"preparing","u7","started"]
[4102444801060,"ready","u7","checked"]
[4102444801060,"attached","u7","saved"]
', NULL),
	('03bb2cc3-dc19-7a04-aa63-a3bcb7be5adb', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'copy.txt', 'text/plain', 18, '77ead92a2eec8a88de46923aef96cd72c853be79c6d52a3bcc1051171884d56e', 'u7', 'records/job/42', 'photos', 4102444801049, 4102444801060, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801049,"preparing","u7","started"]
[4102444801060,"ready","u7","checked"]
[4102444801060,"attached","u7","saved"]
', NULL),
	('03bb2cc3-dbc5-749a-91e4-5c8f7ae0e77b', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'red.png', 'image/png', 69, 'dcf5e1eea025f4e1f2dafcaf87b6a0a2625446a38f6c8da653d6aad69b40b06b', 'u7', 'records/job/42', 'photos', 4102444800965, 4102444800986, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444800965,"preparing","u7","started"]
[4102444800986,"ready","u7","checked"]
[4102444800986,"attached","u7","uploaded"]
', NULL),
	('03bb2cc3-dbcc-759e-a3e7-e67c3d9f81da', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'bytes.bin', 'application/octet-stream', 256, '4a495ba42461748eca8fdad618f976aa726cc2903de9fcb40735a786ac1c196b', 'u7', 'records/job/42', 'other', 4102444800972, 4102444800986, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444800972,"preparing","u7","started"]
[4102444800986,"ready","u7","checked"]
[4102444800986,"attached","u7","uploaded"]
', NULL),
	('03bb2cc3-dbd3-7153-9ba6-c70851314999', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'empty', 'text/plain', 0, 'af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262', 'u7', 'records/job/42', 'other', 4102444800979, 4102444800986, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444800979,"preparing","u7","started"]
[4102444800986,"ready","u7","checked"]
[4102444800986,"attached","u7","uploaded"]
', NULL),
	('03bb2cc3-dc77-7d7d-9a60-2f0c4b74b2bf', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'plan.txt', 'text/plain', 18, 'f9f922355476d55b57f8f80978d31293751b3eef6b111eafada4a43a532e852c', NULL, 'areas/p1', NULL, 4102444801143, 4102444801150, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801143,"preparing","admin","started"]
[4102444801150,"ready","admin","checked"]
[4102444801150,"attached","admin","uploaded"]
', NULL),
	('03bb2cc3-dc43-7b25-be95-a081d91a16ee', '03bb2cc3-dc3e-7b24-a040-d3923246685c', 'attached', false, 'neighbour.txt', 'text/plain', 19, '3acf6a73ffa9352f4d1777fdca667707bcc5aae485dadeb3dc739fc807d802d8', NULL, 'records/note/1', 'file', 4102444801091, 4102444801099, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801091,"preparing","admin","started"]
[4102444801099,"ready","admin","checked"]
[4102444801099,"attached","admin","uploaded"]
', NULL),
	('03bb2cc3-dc58-7bc8-bbae-e3f2e17b3706', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'plan.txt', 'text/plain', 18, 'a04f6b933215372ae82756e8aea457d3d986fcba25b0b087efa09bd43bc144da', NULL, 'areas/p1', NULL, 4102444801112, 4102444801120, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801112,"preparing","admin","started"]
[4102444801120,"ready","admin","checked"]
[4102444801120,"attached","admin","uploaded"]
', NULL),
	('03bb2cc3-dcc5-7dec-9416-7dbbe2c9378c', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'Straße.png', 'image/png', 69, 'dcf5e1eea025f4e1f2dafcaf87b6a0a2625446a38f6c8da653d6aad69b40b06b', NULL, 'areas/p1', NULL, 4102444801221, 4102444801229, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801221,"preparing","admin","started"]
[4102444801229,"ready","admin","checked"]
[4102444801229,"attached","admin","uploaded"]
', NULL),
	('03bb2cc3-dc8d-7e2b-ab88-90f8eb3c8903', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'abandoned', true, '', 'text/plain', 15, '', NULL, NULL, NULL, 4102444801165, 4102444801193, 4102448401193, false, false, 'delete', NULL, 0, NULL, NULL, NULL, '[4102444801165,"preparing","admin","started"]
[4102444801172,"ready","admin","checked"]
[4102444801193,"abandoned","admin","saved"]
', NULL),
	('03bb2cc3-dca1-7855-952c-61da104e00cd', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'taken.txt', 'text/plain', 15, '44d8a3bf4f758bf1682c0a6d82b3bca102666bc77aa049eb7c329f8cc5624b13', NULL, 'areas/p1', NULL, 4102444801185, 4102444801193, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801185,"preparing","admin","started"]
[4102444801193,"ready","admin","checked"]
[4102444801193,"attached","admin","uploaded"]
', NULL),
	('03bb2cc3-dd83-77fe-a295-482c21c691ef', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'notes.txt', 'text/plain', 18, 'c08febaae8943488081dc65da0ba513e3ca99ae47e7bd3884c79842a4d933ab5', NULL, 'areas/imported', NULL, 4102444801411, 4102444801421, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801411,"preparing","admin","started"]
[4102444801421,"ready","admin","checked"]
[4102444801421,"attached","admin","uploaded"]
', NULL),
	('03bb2cc3-dcdf-715d-a834-61a84ac31ed5', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'inner.txt', 'text/plain', 19, 'da1fd3cda0b1e38becc24cfdb99ad7cc9a1e42acdef893a2550f8d7fd847d112', NULL, 'areas/p1', NULL, 4102444801247, 4102444801254, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801247,"preparing","admin","started"]
[4102444801254,"ready","admin","checked"]
[4102444801254,"attached","admin","uploaded"]
', NULL),
	('03bb2cc3-ddc6-73e2-916c-58358c891649', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'ready', true, 'piece of an upload', 'text/plain', 10, '3ad736320371f12c1f78d8975aea6dda7f323a9a2abc9a2e2e4456d992aa5552', 'u7', NULL, NULL, 4102444801478, 4102444801486, 4102531201470, false, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801478,"preparing","u7","started"]
[4102444801486,"ready","u7","checked"]
', NULL),
	('03bb2cc3-ddac-79e1-beba-7977486b7c9e', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'ready', true, 'staged.txt', 'text/plain', 7, 'e44755a5deac5c4d5e3772bf32001e11318e475ee004dd6cd8744f5a9331637d', 'u7', NULL, NULL, 4102444801452, 4102444801460, 4102531201460, false, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801452,"preparing","u7","started"]
[4102444801460,"ready","u7","checked"]
', NULL),
	('03bb2cc3-de75-7d41-a857-43a90aab27a7', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'ready', false, 'april.txt', 'text/plain', 18, 'd6abc8fd2f2fda8cb1b87b379003e41458246ff59ad7e85fb038f70ba4bacd67', NULL, 'records/invoices', 'pdf', 4102444801653, 4102444801660, 4102531201660, false, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801653,"preparing","admin","started"]
[4102444801660,"ready","admin","checked"]
', NULL),
	('03bb2cc3-de62-760f-99cf-bb2a79bac542', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'march.txt', 'text/plain', 18, '97fd51d3740719317459a9624c7377f5a4cc6939994d56ce2c94a848696c1732', NULL, 'records/invoices/7', 'pdf', 4102444801634, 1798369294763, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801634,"preparing","admin","started"]
[4102444801641,"ready","admin","checked"]
[1798369294763, "attached", "postgres", "written to a tracked column"]
', NULL),
	('03bb2cc3-de88-7afa-a4ca-3f9bc4fcc752', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'scan.txt', 'text/plain', 17, 'd00ee6b680d4270789941791d8f7996ae0478cc1c29894a2520a4b10d4baf4db', NULL, 'records/invoices/7', 'scans', 4102444801672, 1798369294770, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444801672,"preparing","admin","started"]
[4102444801680,"ready","admin","checked"]
[1798369294770, "attached", "postgres", "written to a tracked column"]
', NULL),
	('03bb2cc3-e0fd-7d64-98d0-e6d7bc2145a5', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'preparing', false, '', '', 0, '', NULL, 'records/note/1', 'preparing', 4102444802301, 4102444802301, 4102444922301, false, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444802301,"preparing","admin","started"]
', NULL),
	('03bb2cc3-def5-708c-be6b-083ea0a64e47', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'discarded', false, '', 'text/plain', 19, '', NULL, 'records/note/1', 'file', 4102444801781, 4102444801857, 4102704001857, true, true, 'delete', NULL, 0, NULL, NULL, NULL, '[4102444801781,"preparing","admin","started"]
[4102444801789,"ready","admin","checked"]
[4102444801789,"attached","admin","uploaded"]
[4102444801818,"detached","admin","erased"]
[4102444801818,"discarding","admin","erased"]
[4102444801857,"discarded","attache","bytes removed"]
', NULL),
	('03bb2cc3-df4a-7b37-b4f2-a670dd67370e', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'retired', false, 'retired.txt', 'text/plain', 17, '038e4b9fbbab1c5014c3cc16c1b028c107fffa31b6acd4946078ad8c0e527ae7', NULL, 'records/note/1', 'file', 4102444801866, 4102444801986, 4102444801986, true, false, 'retire', NULL, 0, NULL, NULL, NULL, '[4102444801866,"preparing","admin","started"]
[4102444801873,"ready","admin","checked"]
[4102444801873,"attached","admin","uploaded"]
[4102444801883,"detached","admin","deleted"]
[4102444801935,"discarding","attache","swept"]
[4102444801986,"retired","attache","moved under deleted/"]
', NULL),
	('03bb2cc3-df65-7b0c-9388-0e24ddd2b519', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'failed', false, 'failed.txt', 'text/plain', 16, 'c281c63e95544402c17a57a8010fddd538f6728bd4abe9c042f253272dedcb3f', NULL, 'records/note/1', 'file', 4102444801893, 4102444801986, 4102444801986, true, false, 'retire', NULL, 1, 'An injected fault stopped store.relocate.', NULL, NULL, '[4102444801893,"preparing","admin","started"]
[4102444801901,"ready","admin","checked"]
[4102444801901,"attached","admin","uploaded"]
[4102444801911,"detached","admin","deleted"]
[4102444801935,"discarding","attache","swept"]
[4102444801986,"failed","attache","too many attempts"]
', NULL),
	('03bb2cc3-dfe7-7a5d-aafd-23f48c5468c4', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'discarding', false, 'discarding.txt', 'text/plain', 20, '7105606df39cf63ea36d8e85a05037533f57ddbad72425aa1c1899812abcab3b', NULL, 'records/note/1', 'file', 4102444802023, 4102444802107, 4102444922113, true, false, 'retire', '03bb2cc3-e041-74fa-9090-fe5ee5731690', 0, NULL, NULL, NULL, '[4102444802023,"preparing","admin","started"]
[4102444802044,"ready","admin","checked"]
[4102444802044,"attached","admin","uploaded"]
[4102444802080,"detached","admin","deleted"]
[4102444802107,"discarding","attache","swept"]
', NULL),
	('03bb2cc3-e072-7136-afb3-d803ac19f939', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'abandoned', true, '', 'text/plain', 19, '', NULL, NULL, NULL, 4102444802162, 4102444802178, 4102448402178, false, false, 'delete', NULL, 0, NULL, NULL, NULL, '[4102444802162,"preparing","admin","started"]
[4102444802169,"ready","admin","checked"]
[4102444802178,"abandoned","admin","cancelled"]
', NULL),
	('03bb2cc3-e057-79b6-87ad-1a7c520f0caf', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'detached', false, 'detached.txt', 'text/plain', 18, '043b27920128cf62b5ac83bed27ba3d958713c6688c3fd5fdbefaec172da5e50', NULL, 'records/note/1', 'file', 4102444802135, 4102444802153, 4102444802153, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444802135,"preparing","admin","started"]
[4102444802144,"ready","admin","checked"]
[4102444802144,"attached","admin","uploaded"]
[4102444802153,"detached","admin","deleted"]
', NULL),
	('03bb2cc3-e095-7391-8ef8-ede418bb9b0a', '03bb2cc3-e091-7d9d-a47e-05f9fa51a449', 'attached', false, 'erased.txt', 'text/plain', 16, 'df723d50219f525fdc177f069579536fb420fdf407e684d4724cffad750e1546', NULL, 'records/note/1', 'file', 4102444802197, 4102444802205, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444802197,"preparing","admin","started"]
[4102444802205,"ready","admin","checked"]
[4102444802205,"attached","admin","uploaded"]
', NULL),
	('03bb2cc3-e0b1-7dad-b47f-9fa94b4bfb9c', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'spared.txt', 'text/plain', 16, 'ca07e78e5aa35092d3aea63ef9b86585c85c243968ffd55581f0455d95868955', NULL, 'records/note/1', 'file', 4102444802225, 4102444802233, NULL, true, false, NULL, NULL, 0, NULL, 4102444922255, 4102444922255, '[4102444802225,"preparing","admin","started"]
[4102444802233,"ready","admin","checked"]
[4102444802233,"attached","admin","uploaded"]
', NULL),
	('03bb2cc3-e0dd-7a77-b9eb-e62e16e2ee7f', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'attached', false, 'unpromoted.txt', 'text/plain', 20, '6a7f5360526b1d37704f86956408ba706720d85f595595bb7f8515f565932db4', NULL, 'records/note/1', 'unpromoted', 4102444802269, 4102444802277, NULL, true, false, NULL, NULL, 0, NULL, NULL, NULL, '[4102444802269,"preparing","admin","started"]
[4102444802277,"ready","admin","checked"]
[4102444802277,"attached","admin","uploaded"]
', NULL);


INSERT INTO attache.idempotency VALUES
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'b957338c66cfb009a494531144f1ce94fc240ef4f7181a6f8acae7cbf509a807', 'c6701de50534933e67ec837a4364dd9ff4d282894e9cf25bb9bf4a4314259b97', '{"items":[{"id":"03bb2cc3-dba1-7055-aaee-82553ebad111","name":"Résumé.txt","media_type":"text/plain","size":18,"blake3":"77ead92a2eec8a88de46923aef96cd72c853be79c6d52a3bcc1051171884d56e","field":"resume","uploader":null,"created_at":"2100-01-01T00:00:00.929Z","content_url":"/v1/tenants/acme/records/job/42/files/03bb2cc3-dba1-7055-aaee-82553ebad111/content","has_thumbnail":false}]}', 4102444800937),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'e13af2b1782c0d0a1ea6a9873657761ed745a147bbe03e8fdad3cda94e3167b9', '0d8056fc15f7361c75b23c5801d35fe2c93954a6d5e630fc31e55225e4efb093', '{"items":[{"id":"03bb2cc3-dbc5-749a-91e4-5c8f7ae0e77b","name":"red.png","media_type":"image/png","size":69,"blake3":"dcf5e1eea025f4e1f2dafcaf87b6a0a2625446a38f6c8da653d6aad69b40b06b","field":"photos","uploader":"u7","created_at":"2100-01-01T00:00:00.965Z","content_url":"/v1/tenants/acme/records/job/42/files/03bb2cc3-dbc5-749a-91e4-5c8f7ae0e77b/content","has_thumbnail":true},{"id":"03bb2cc3-dbcc-759e-a3e7-e67c3d9f81da","name":"bytes.bin","media_type":"application/octet-stream","size":256,"blake3":"4a495ba42461748eca8fdad618f976aa726cc2903de9fcb40735a786ac1c196b","field":"other","uploader":"u7","created_at":"2100-01-01T00:00:00.972Z","content_url":"/v1/tenants/acme/records/job/42/files/03bb2cc3-dbcc-759e-a3e7-e67c3d9f81da/content","has_thumbnail":false},{"id":"03bb2cc3-dbd3-7153-9ba6-c70851314999","name":"empty","media_type":"text/plain","size":0,"blake3":"af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262","field":"other","uploader":"u7","created_at":"2100-01-01T00:00:00.979Z","content_url":"/v1/tenants/acme/records/job/42/files/03bb2cc3-dbd3-7153-9ba6-c70851314999/content","has_thumbnail":false}]}', 4102444800986),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', '378625d3f4e30705edc7ff60f7c6e3737651ab3fa3c8272a9bf2f1d75701549e', '2c47152240c78dce47ebde6af313e2738817f33ee9d1a07955a938beb7a53231', '{"type":"job","id":"42","revision":3,"etag":"\"3-f07608cd1111\"","data":{"role":"Ingénieur","pay":[1.5,9007199254740993]},"fields":{"other":{"present":true,"count":2,"bytes":256,"files":[{"id":"03bb2cc3-dbcc-759e-a3e7-e67c3d9f81da","name":"bytes.bin","media_type":"application/octet-stream","size":256,"blake3":"4a495ba42461748eca8fdad618f976aa726cc2903de9fcb40735a786ac1c196b","field":"other","uploader":"u7","created_at":"2100-01-01T00:00:00.972Z","content_url":"/v1/tenants/acme/records/job/42/files/03bb2cc3-dbcc-759e-a3e7-e67c3d9f81da/content","has_thumbnail":false},{"id":"03bb2cc3-dbd3-7153-9ba6-c70851314999","name":"empty","media_type":"text/plain","size":0,"blake3":"af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262","field":"other","uploader":"u7","created_at":"2100-01-01T00:00:00.979Z","content_url":"/v1/tenants/acme/records/job/42/files/03bb2cc3-dbd3-7153-9ba6-c70851314999/content","has_thumbnail":false}],"rules":{"accept":[],"max_bytes":null,"max_files":null}},"photos":{"present":true,"count":3,"bytes":102,"files":[{"id":"03bb2cc3-dc19-7f27-b0ab-4e100ddab164","name":"saved.txt","media_type":"text/plain","size":15,"blake3":"db91903d575346019901d6c2f131949ef9c6f4541d5e0694b1526044d37f60b3","field":"photos","uploader":"u7","created_at":"2100-01-01T00:00:01.049Z","content_url":"/v1/tenants/acme/records/job/42/files/03bb2cc3-dc19-7f27-b0ab-4e100ddab164/content","has_thumbnail":false},{"id":"03bb2cc3-dbc5-749a-91e4-5c8f7ae0e77b","name":"red.png","media_type":"image/png","size":69,"blake3":"dcf5e1eea025f4e1f2dafcaf87b6a0a2625446a38f6c8da653d6aad69b40b06b","field":"photos","uploader":"u7","created_at":"2100-01-01T00:00:00.965Z","content_url":"/v1/tenants/acme/records/job/42/files/03bb2cc3-dbc5-749a-91e4-5c8f7ae0e77b/content","has_thumbnail":true},{"id":"03bb2cc3-dc19-7a04-aa63-a3bcb7be5adb","name":"copy.txt","media_type":"text/plain","size":18,"blake3":"77ead92a2eec8a88de46923aef96cd72c853be79c6d52a3bcc1051171884d56e","field":"photos","uploader":"u7","created_at":"2100-01-01T00:00:01.049Z","content_url":"/v1/tenants/acme/records/job/42/files/03bb2cc3-dc19-7a04-aa63-a3bcb7be5adb/content","has_thumbnail":false}],"rules":{"accept":[],"max_bytes":null,"max_files":null}},"resume":{"present":true,"count":1,"bytes":18,"files":[{"id":"03bb2cc3-dba1-7055-aaee-82553ebad111","name":"Résumé.txt","media_type":"text/plain","size":18,"blake3":"77ead92a2eec8a88de46923aef96cd72c853be79c6d52a3bcc1051171884d56e","field":"resume","uploader":null,"created_at":"2100-01-01T00:00:00.929Z","content_url":"/v1/tenants/acme/records/job/42/files/03bb2cc3-dba1-7055-aaee-82553ebad111/content","has_thumbnail":false}],"rules":{"accept":["text/plain"],"max_bytes":100,"max_files":1}}}}', 4102444801060),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', '11ff44066587dbd7b1c93507228aa8e0930c66c43e97874e1ba7687408988f1c', '69d402fa7ad737b598a5e83dcb70a49247cba789c94529e1669a960dbe9644d8', '{"id":"03bb2cc3-dc6c-79bd-a3a6-3b2b9df60ec9","kind":"document","name":"plan.txt","parent":"03bb2cc3-dc6b-750c-8f92-7620218b080f","file":{"id":"03bb2cc3-dc77-7d7d-9a60-2f0c4b74b2bf","name":"plan.txt","media_type":"text/plain","size":18,"blake3":"f9f922355476d55b57f8f80978d31293751b3eef6b111eafada4a43a532e852c","field":null,"uploader":null,"created_at":"2100-01-01T00:00:01.143Z","content_url":"/v1/tenants/acme/areas/p1/entries/03bb2cc3-dc6c-79bd-a3a6-3b2b9df60ec9/content","has_thumbnail":false},"created_at":"2100-01-01T00:00:01.120Z","updated_at":"2100-01-01T00:00:01.150Z"}', 4102444801150),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'dc98d61e99e90b4f7161ec7742b6874662039bdcf0575aaf963e44e603552ab8', '07ef289520e3127d32a2607a2379e8a0b0e8905a533371ba8c95ab8e22ad9a70', '{"items":[{"id":"03bb2cc3-dcb1-71f8-89f7-e65f219f9993","kind":"document","name":"taken.txt","parent":null,"file":{"id":"03bb2cc3-dca1-7855-952c-61da104e00cd","name":"taken.txt","media_type":"text/plain","size":15,"blake3":"44d8a3bf4f758bf1682c0a6d82b3bca102666bc77aa049eb7c329f8cc5624b13","field":null,"uploader":null,"created_at":"2100-01-01T00:00:01.185Z","content_url":"/v1/tenants/acme/areas/p1/entries/03bb2cc3-dcb1-71f8-89f7-e65f219f9993/content","has_thumbnail":false},"created_at":"2100-01-01T00:00:01.193Z","updated_at":"2100-01-01T00:00:01.193Z"}]}', 4102444801193),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'f3cba3af347acaa1ed83360a4d07f8e11cb4a940e4916207b2b2e2b762858e39', '52385a2ed5a4cfc506c8e72308e0c7f2491820a172fd161457ced5079cc99471', '{"items":[{"id":"03bb2cc3-dcd3-7279-aef5-270ad03ae8cc","kind":"document","name":"Straße.png","parent":"03bb2cc3-dc69-71b6-b479-80a7b82a41c5","file":{"id":"03bb2cc3-dcc5-7dec-9416-7dbbe2c9378c","name":"Straße.png","media_type":"image/png","size":69,"blake3":"dcf5e1eea025f4e1f2dafcaf87b6a0a2625446a38f6c8da653d6aad69b40b06b","field":null,"uploader":null,"created_at":"2100-01-01T00:00:01.221Z","content_url":"/v1/tenants/acme/areas/p1/entries/03bb2cc3-dcd3-7279-aef5-270ad03ae8cc/content","has_thumbnail":true},"created_at":"2100-01-01T00:00:01.229Z","updated_at":"2100-01-01T00:00:01.229Z"}]}', 4102444801229),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'abbe5aabfd3fcd5ffda951519ee65866d491dffd52aacda211e48bd12bb2d1ff', '1cab86c0c60757431ddf0182dff5c305b83a966cd23fc6103830aa84ecd539f3', '{"id":"03bb2cc3-ddac-79e1-beba-7977486b7c9e","name":"staged.txt","media_type":"text/plain","size":7,"expires_at":"2100-01-02T00:00:01.460Z"}', 4102444801460),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', '071de056a37573850a575eb8c646f7a9a65af1c1af53b326dcad1077a6df325c', '4ae25744123a0c176192400f51094f3ba01bf096586b56665880a442620e7168', '{"id":"03bb2cc3-de62-760f-99cf-bb2a79bac542","name":"march.txt","media_type":"text/plain","size":18,"blake3":"97fd51d3740719317459a9624c7377f5a4cc6939994d56ce2c94a848696c1732","field":"pdf","uploader":null,"created_at":"2100-01-01T00:00:01.634Z","content_url":null,"has_thumbnail":false}', 4102444801641),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', '28742511806c360a40383b578aa630974223bdc88b2ab8d9c94f396281a94862', 'f950eaece6f7b1404a92ddf9b2e4693f146c43d717b44224821f4606a72902b8', '{"id":"03bb2cc3-de75-7d41-a857-43a90aab27a7","name":"april.txt","media_type":"text/plain","size":18,"blake3":"d6abc8fd2f2fda8cb1b87b379003e41458246ff59ad7e85fb038f70ba4bacd67","field":"pdf","uploader":null,"created_at":"2100-01-01T00:00:01.653Z","content_url":null,"has_thumbnail":false}', 4102444801660),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'b2df33b93c7c406fa43993e1c9d86bb0c5ba1f35974ee69595b028518345acbb', '7121c61c2c6600c5a6cd871af621ffa639b3c24c8b0d544d53b87d93edb1af42', '{"id":"03bb2cc3-de88-7afa-a4ca-3f9bc4fcc752","name":"scan.txt","media_type":"text/plain","size":17,"blake3":"d00ee6b680d4270789941791d8f7996ae0478cc1c29894a2520a4b10d4baf4db","field":"scans","uploader":null,"created_at":"2100-01-01T00:00:01.672Z","content_url":null,"has_thumbnail":false}', 4102444801680);


INSERT INTO attache.imported VALUES
	('03bb2cc3-dd83-77fe-a295-482c21c691ef', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'c57dd049e4b909081a9c5a375cf05a9040ba5c21f255806c80197e113fb90925', '10171888 18 1798369294.276775236');


INSERT INTO attache.jobs VALUES
	('cleanup', NULL, 0, 4102444802013, '{"swept":2,"retired":1,"discarded":0,"repaired":0,"deferred":0,"retrying":0,"dead_letters":1,"paused":false,"settled":0,"forgotten":0,"tenants_erased":0}'),
	('backup', NULL, 0, 4102444802603, '{"files":25,"bytes":745,"new_files":25,"new_bytes":745,"mended":0,"damaged":0,"left_out":0,"removed":0}');


INSERT INTO attache.meta VALUES
	('store_id', 'd88ae64a-97f6-4661-b3b7-a609c689d23c'),
	('store_confirmed', 'true'),
	('token_secret', '5I13OCI1piwA_tH36NVtjIJ8r48ShMym8HaIwD1bh4I'),
	('counter', '5'),
	('backup_run/03bb2cc3-e1c6-70a7-a008-13ddf5206f01', '');


INSERT INTO attache.pieces VALUES
	('03bb2cc3-ddc0-7af8-8907-7baffdafbf92', 0, '03bb2cc3-ddc6-73e2-916c-58358c891649');


INSERT INTO attache.record_files VALUES
	('03bb2cc3-dba1-7055-aaee-82553ebad111', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'job', '42', 'resume', 1, NULL),
	('03bb2cc3-dbcc-759e-a3e7-e67c3d9f81da', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'job', '42', 'other', 1, NULL),
	('03bb2cc3-dbd3-7153-9ba6-c70851314999', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'job', '42', 'other', 2, NULL),
	('03bb2cc3-dc19-7f27-b0ab-4e100ddab164', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'job', '42', 'photos', 1, NULL),
	('03bb2cc3-dbc5-749a-91e4-5c8f7ae0e77b', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'job', '42', 'photos', 2, NULL),
	('03bb2cc3-dc19-7a04-aa63-a3bcb7be5adb', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'job', '42', 'photos', 3, NULL),
	('03bb2cc3-dc43-7b25-be95-a081d91a16ee', '03bb2cc3-dc3e-7b24-a040-d3923246685c', 'note', '1', 'file', 1, NULL),
	('03bb2cc3-de62-760f-99cf-bb2a79bac542', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'invoices', '7', 'pdf', 1, 1),
	('03bb2cc3-de88-7afa-a4ca-3f9bc4fcc752', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'invoices', '7', 'scans', 1, 2),
	('03bb2cc3-e095-7391-8ef8-ede418bb9b0a', '03bb2cc3-e091-7d9d-a47e-05f9fa51a449', 'note', '1', 'file', 1, NULL),
	('03bb2cc3-e0b1-7dad-b47f-9fa94b4bfb9c', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'note', '1', 'file', 1, NULL),
	('03bb2cc3-e0dd-7a77-b9eb-e62e16e2ee7f', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'note', '1', 'unpromoted', 1, NULL);


INSERT INTO attache.record_types VALUES
	('job', '{"other":{"accept":[],"max_bytes":null,"max_files":null},"photos":{"accept":[],"max_bytes":null,"max_files":null},"resume":{"accept":["text/plain"],"max_bytes":100,"max_files":1}}');


INSERT INTO attache.records VALUES
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'job', '42', 3, 4102444800937, '{"role":"Ingénieur","pay":[1.5,9007199254740993]}'),
	('03bb2cc3-dc3e-7b24-a040-d3923246685c', 'note', '1', 1, 4102444801099, NULL),
	('03bb2cc3-e091-7d9d-a47e-05f9fa51a449', 'note', '1', 1, 4102444802205, NULL),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'note', '1', 12, 4102444801789, NULL);


INSERT INTO attache.replicas VALUES
	('03bb2cc3-db56-7365-968c-fa5e7f9367d2', 4102444800855);


INSERT INTO attache.resumables VALUES
	('03bb2cc3-ddc0-7af8-8907-7baffdafbf92', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'u7', 'halves.txt', NULL, '[]', 20, 10, '03bb2cc3-ddc2-7ea2-bfde-1eaa976e442d', NULL, 4102531201470);


INSERT INTO attache.settings VALUES
	('00000000-0000-0000-0000-000000000000', 'cleanup.max_attempts', '1'),
	('00000000-0000-0000-0000-000000000000', 'limits.file_bytes', '1000'),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'quota.bytes', '100000'),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'files.accept', '["text/*","image/*"]');


INSERT INTO attache.subject_epochs VALUES
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'u8', 1);


INSERT INTO attache.tenant_keys VALUES
	('03bb2cc3-db79-7a6a-b116-bd776ee5498e', '03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', '4988d1becc782db114ebfaca74136c533549de69192aa93093a096bfb2c3d9e6', 'back end', 4102444800888);


INSERT INTO attache.tenants VALUES
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 'acme', 4102444800874, NULL, 0),
	('03bb2cc3-dc3e-7b24-a040-d3923246685c', 'other', 4102444801086, NULL, 0),
	('03bb2cc3-e091-7d9d-a47e-05f9fa51a449', 'leaving', 4102444802193, 4102444802213, 0);


INSERT INTO attache.tracked_columns OVERRIDING SYSTEM VALUE VALUES
	(1, 'invoices', 'pdf', 'public.invoices', 'public.invoices', NULL, 'postgres'),
	(2, 'invoices', 'scans', 'public.invoices', 'public.invoices', NULL, 'postgres');


INSERT INTO attache.usage VALUES
	('03bb2cc3-dc3e-7b24-a040-d3923246685c', 1, 19),
	('03bb2cc3-e091-7d9d-a47e-05f9fa51a449', 1, 16),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 18, 619),
	('03bb2cc3-db6a-7fe9-9ea1-ca102d90528f', 1, 20);


INSERT INTO public.invoices VALUES
	(7, 'acme', '03bb2cc3-de62-760f-99cf-bb2a79bac542', '{03bb2cc3-de88-7afa-a4ca-3f9bc4fcc752}');


SELECT pg_catalog.setval('attache.tracked_columns_id_seq', 2, true);


ALTER TABLE ONLY attache.alarms
    ADD CONSTRAINT alarms_pkey PRIMARY KEY (source);


ALTER TABLE ONLY attache.areas
    ADD CONSTRAINT areas_pkey PRIMARY KEY (id);


ALTER TABLE ONLY attache.areas
    ADD CONSTRAINT areas_tenant_id_name_key UNIQUE (tenant_id, name);


ALTER TABLE ONLY attache.attache_migrations
    ADD CONSTRAINT attache_migrations_pkey PRIMARY KEY (version);


ALTER TABLE ONLY attache.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (id);


ALTER TABLE ONLY attache.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (id);


ALTER TABLE ONLY attache.idempotency
    ADD CONSTRAINT idempotency_pkey PRIMARY KEY (tenant_id, key_hash);


ALTER TABLE ONLY attache.imported
    ADD CONSTRAINT imported_pkey PRIMARY KEY (file_id);


ALTER TABLE ONLY attache.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (name);


ALTER TABLE ONLY attache.meta
    ADD CONSTRAINT meta_pkey PRIMARY KEY (key);


ALTER TABLE ONLY attache.pieces
    ADD CONSTRAINT pieces_file_id_key UNIQUE (file_id);


ALTER TABLE ONLY attache.pieces
    ADD CONSTRAINT pieces_pkey PRIMARY KEY (resumable_id, start);


ALTER TABLE ONLY attache.record_types
    ADD CONSTRAINT record_types_pkey PRIMARY KEY (name);


ALTER TABLE ONLY attache.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (tenant_id, type, id);


ALTER TABLE ONLY attache.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (id);


ALTER TABLE ONLY attache.resumables
    ADD CONSTRAINT resumables_pkey PRIMARY KEY (id);


ALTER TABLE ONLY attache.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (tenant_id, key);


ALTER TABLE ONLY attache.subject_epochs
    ADD CONSTRAINT subject_epochs_pkey PRIMARY KEY (tenant_id, subject);


ALTER TABLE ONLY attache.tenant_keys
    ADD CONSTRAINT tenant_keys_hash_key UNIQUE (hash);


ALTER TABLE ONLY attache.tenant_keys
    ADD CONSTRAINT tenant_keys_pkey PRIMARY KEY (id);


ALTER TABLE ONLY attache.tenants
    ADD CONSTRAINT tenants_name_key UNIQUE (name);


ALTER TABLE ONLY attache.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (id);


ALTER TABLE ONLY attache.tracked_columns
    ADD CONSTRAINT tracked_columns_pkey PRIMARY KEY (id);


ALTER TABLE ONLY attache.tracked_columns
    ADD CONSTRAINT tracked_columns_record_type_field_key UNIQUE (record_type, field);


ALTER TABLE ONLY public.invoices
    ADD CONSTRAINT invoices_pkey PRIMARY KEY (id);


CREATE INDEX doubly_held_file_id_idx ON attache.doubly_held USING btree (file_id);


CREATE INDEX entries_by_area ON attache.entries USING btree (area_id, name_key, id);


CREATE INDEX entries_by_change ON attache.entries USING btree (parent_id, kind, updated_at, id) WHERE (binned_at IS NULL);


CREATE INDEX entries_by_creation ON attache.entries USING btree (parent_id, kind, created_at, id) WHERE (binned_at IS NULL);


CREATE UNIQUE INDEX entries_by_file ON attache.entries USING btree (file_id) WHERE (file_id IS NOT NULL);


CREATE UNIQUE INDEX entries_by_name ON attache.entries USING btree (parent_id, kind, name_key) WHERE (binned_at IS NULL);


CREATE INDEX entries_by_size ON attache.entries USING btree (parent_id, kind, size, id) WHERE (binned_at IS NULL);


CREATE INDEX entries_by_version ON attache.entries USING btree (version_of) WHERE (version_of IS NOT NULL);


CREATE INDEX entries_in_bin ON attache.entries USING btree (area_id, binned_at, id) WHERE (binned_at IS NOT NULL);


CREATE INDEX files_by_holder ON attache.files USING btree (tenant_id, holder, id);


CREATE INDEX files_by_tenant ON attache.files USING btree (tenant_id, id);


CREATE INDEX files_due ON attache.files USING btree (state, due_at) WHERE (due_at IS NOT NULL);


CREATE INDEX files_unsettled ON attache.files USING btree (settle_at) WHERE (settle_at IS NOT NULL);


CREATE INDEX idempotency_by_age ON attache.idempotency USING btree (created_at);


CREATE INDEX imported_by_identity ON attache.imported USING btree (identity);


CREATE INDEX record_files_by_column ON attache.record_files USING btree (column_id, file_id) WHERE (column_id IS NOT NULL);


CREATE INDEX record_files_by_file ON attache.record_files USING btree (file_id);


CREATE INDEX record_files_by_record ON attache.record_files USING btree (tenant_id, type, record_id, field, "position");


CREATE INDEX resumables_by_expiry ON attache.resumables USING btree (expires_at);


CREATE INDEX tenant_keys_by_tenant ON attache.tenant_keys USING btree (tenant_id, id);


CREATE INDEX usage_by_tenant ON attache.usage USING btree (tenant_id);


CREATE CONSTRAINT TRIGGER single_holder AFTER INSERT ON attache.doubly_held DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION attache.check_single_holder();

ALTER TABLE attache.doubly_held ENABLE ALWAYS TRIGGER single_holder;


CREATE TRIGGER attache_1_columns AFTER UPDATE OF pdf, id, org ON public.invoices FOR EACH STATEMENT WHEN (false) EXECUTE FUNCTION attache.on_change('1');

ALTER TABLE public.invoices ENABLE ALWAYS TRIGGER attache_1_columns;


CREATE TRIGGER attache_1_delete AFTER DELETE ON public.invoices REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION attache.on_change('1');

ALTER TABLE public.invoices ENABLE ALWAYS TRIGGER attache_1_delete;


CREATE TRIGGER attache_1_insert AFTER INSERT ON public.invoices REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION attache.on_change('1');

ALTER TABLE public.invoices ENABLE ALWAYS TRIGGER attache_1_insert;


CREATE TRIGGER attache_1_truncate AFTER TRUNCATE ON public.invoices FOR EACH STATEMENT EXECUTE FUNCTION attache.on_change('1');

ALTER TABLE public.invoices ENABLE ALWAYS TRIGGER attache_1_truncate;


CREATE TRIGGER attache_1_update AFTER UPDATE ON public.invoices REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION attache.on_change('1');

ALTER TABLE public.invoices ENABLE ALWAYS TRIGGER attache_1_update;


CREATE TRIGGER attache_2_columns AFTER UPDATE OF scans, id, org ON public.invoices FOR EACH STATEMENT WHEN (false) EXECUTE FUNCTION attache.on_change('2');

ALTER TABLE public.invoices ENABLE ALWAYS TRIGGER attache_2_columns;


CREATE TRIGGER attache_2_delete AFTER DELETE ON public.invoices REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION attache.on_change('2');

ALTER TABLE public.invoices ENABLE ALWAYS TRIGGER attache_2_delete;


CREATE TRIGGER attache_2_insert AFTER INSERT ON public.invoices REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION attache.on_change('2');

ALTER TABLE public.invoices ENABLE ALWAYS TRIGGER attache_2_insert;


CREATE TRIGGER attache_2_truncate AFTER TRUNCATE ON public.invoices FOR EACH STATEMENT EXECUTE FUNCTION attache.on_change('2');

ALTER TABLE public.invoices ENABLE ALWAYS TRIGGER attache_2_truncate;


CREATE TRIGGER attache_2_update AFTER UPDATE ON public.invoices REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION attache.on_change('2');

ALTER TABLE public.invoices ENABLE ALWAYS TRIGGER attache_2_update;


ALTER TABLE ONLY attache.imported
    ADD CONSTRAINT imported_file_id_fkey FOREIGN KEY (file_id) REFERENCES attache.files(id) ON DELETE CASCADE;


ALTER TABLE ONLY attache.pieces
    ADD CONSTRAINT pieces_resumable_id_fkey FOREIGN KEY (resumable_id) REFERENCES attache.resumables(id) ON DELETE CASCADE;


GRANT USAGE ON SCHEMA attache TO PUBLIC;


REVOKE ALL ON FUNCTION attache.add_references(c attache.tracked_columns, added attache.held[]) FROM PUBLIC;


REVOKE ALL ON FUNCTION attache.check_single_holder() FROM PUBLIC;


REVOKE ALL ON FUNCTION attache.drop_references(c attache.tracked_columns, gone attache.held[]) FROM PUBLIC;


REVOKE ALL ON FUNCTION attache.fault_of(c attache.tracked_columns) FROM PUBLIC;


REVOKE ALL ON FUNCTION attache.find_references(ids uuid[]) FROM PUBLIC;


REVOKE ALL ON FUNCTION attache.mend_stale(column_id bigint, after uuid, dry_run boolean) FROM PUBLIC;


REVOKE ALL ON FUNCTION attache.mend_unseen(column_id bigint, after text, dry_run boolean) FROM PUBLIC;


REVOKE ALL ON FUNCTION attache.mirror(c attache.tracked_columns, added attache.held[]) FROM PUBLIC;


REVOKE ALL ON FUNCTION attache.refuse_unusable(c attache.tracked_columns, added attache.held[]) FROM PUBLIC;



