-- A column's rules, set by the application's migration, and writes that lose nobody's file.

CREATE FUNCTION set_rules(
    tbl regclass, col name, accept text[] DEFAULT '{}', max_bytes bigint DEFAULT NULL, max_files bigint DEFAULT NULL,
    strip_location boolean DEFAULT false
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, attache, pg_temp AS $$
DECLARE
    c tracked_columns := owned_column(tbl::text, tbl, col);
    entries text[] := ARRAY(SELECT lower(trim(entry)) FROM unnest(accept) list, string_to_table(list, ',') entry);
    shape CONSTANT text := '^(\.[a-z0-9_+.-]+|(\*|application|audio|font|image|model|text|video)/\*|[a-z]+/[a-z0-9_+.-]+)$';
    wrong text := (SELECT entry FROM unnest(entries) entry WHERE entry !~ shape LIMIT 1);
    -- Only the server knows what an extension stands for, so it reads the list when it loads it.
    rules jsonb := jsonb_build_object(c.field, jsonb_build_object('written', jsonb_build_object(
        'accept', entries, 'max_bytes', max_bytes, 'max_files', max_files, 'strip_location', strip_location IS TRUE)));
    -- A declared type has only the fields that it lists.
    unruled jsonb := (SELECT jsonb_object_agg(t.field, '{}'::jsonb) FROM tracked_columns t WHERE t.record_type = c.record_type);
BEGIN
    IF wrong IS NOT NULL THEN
        PERFORM cannot_track(format('"%s" is no media type (application/pdf), family (image/*) or extension (.pdf)', wrong));
    ELSIF least(max_bytes, max_files) < 1 THEN
        PERFORM cannot_track('max_bytes and max_files are at least 1. Leave one out for no limit');
    END IF;
    INSERT INTO record_types AS declared VALUES (c.record_type, (unruled || rules)::text)
    ON CONFLICT (name) DO UPDATE SET fields = (unruled || declared.fields::jsonb || rules)::text;
END $$;

-- What a writer that read `seen` and wants `wanted` should put in place of `present`: its own changes
-- hold, and so do those that others have made since.
CREATE FUNCTION merge_files(present uuid[], seen uuid[], wanted uuid[]) RETURNS uuid[]
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, attache, pg_temp AS $$
    SELECT ARRAY(
        SELECT w.id FROM unnest(wanted) WITH ORDINALITY w (id, position)
        WHERE w.id IS NOT NULL AND (
            w.id = ANY (present) OR (w.id = ANY (seen)) IS NOT TRUE
            -- The writer saw it in a transaction of its own that was rolled back.
            OR EXISTS (SELECT FROM files f WHERE f.id = w.id AND NOT f.was_attached))
        ORDER BY position
    ) || ARRAY(
        SELECT p.id FROM unnest(present) WITH ORDINALITY p (id, position)
        WHERE p.id IS NOT NULL AND (p.id = ANY (seen || wanted)) IS NOT TRUE ORDER BY position)
$$;

-- A row that was over the limit before it was set may still shrink, swap a file or change its key.
CREATE FUNCTION refuse_too_many(c tracked_columns, gone held[], added held[]) RETURNS void LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    most bigint := (SELECT coalesce(rules -> 'written', rules) ->> 'max_files'
                    FROM record_types t, jsonb_extract_path(t.fields::jsonb, c.field) rules WHERE t.name = c.record_type);
    over record;
BEGIN
    IF most IS NULL THEN RETURN; END IF;
    SELECT * INTO over FROM (
        SELECT g.record, g.growth, g.are_all_moved, (
            SELECT count(*) FROM record_files r
            WHERE r.tenant_id = (SELECT id FROM tenants t WHERE t.name = g.tenant)
              AND r.type = c.record_type AND r.record_id = g.record AND r.field = c.field) AS files
        FROM (SELECT record, max(tenant) AS tenant, sum(change) AS growth, bool_and(arrivals = 0) AS are_all_moved
              FROM (SELECT *, sum(change) OVER (PARTITION BY file) AS arrivals
                    FROM (SELECT *, 1 AS change FROM unnest(added) UNION ALL SELECT *, -1 FROM unnest(gone)) both_ways) changes
              GROUP BY record HAVING sum(change) > 0) g
    ) grown WHERE files > most AND NOT (are_all_moved AND growth = files) LIMIT 1;
    IF FOUND THEN
        RAISE '%.% takes at most % files, and this would make % in the row %', c.record_type, c.field, most, over.files, over.record
        USING ERRCODE = '23T05';
    END IF;
END $$;

-- As before, but for the limit.
CREATE OR REPLACE FUNCTION on_change() RETURNS trigger LANGUAGE plpgsql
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
        PERFORM drop_all_references(c);
        RETURN NULL;
    END IF;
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

    IF cardinality(gone) > 0 THEN PERFORM drop_references(c, gone); END IF;
    IF cardinality(added) > 0 THEN
        PERFORM add_references(c, added);
        PERFORM refuse_too_many(c, gone, added);
    END IF;
    RETURN NULL;
END $$;

REVOKE EXECUTE ON FUNCTION refuse_too_many FROM PUBLIC;
GRANT EXECUTE ON FUNCTION set_rules, merge_files TO PUBLIC;
