-- Events of tracked columns, written in the application's transaction. That transaction has one event
-- for each file and row, which says what all of its statements come to.

ALTER TABLE outbox
    ADD written_in xid8,
    -- How often the file has come into the row less how often it has left, and the same sum of its positions.
    ADD arrivals   bigint,
    ADD shift      bigint;
CREATE UNIQUE INDEX outbox_by_transaction ON outbox (written_in, subject, holder) WHERE written_in IS NOT NULL;

-- Call it once the mirrors are changed. `sign` is 1 for references that were added, and -1 for dropped ones.
CREATE FUNCTION note_references(c tracked_columns, changed held[], sign int) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    moment bigint := now_ms();
    -- The start of a time-ordered id.
    stem text := lpad(to_hex(moment), 12, '0') || '7';
    -- A longer one would not fit the index of actors, and would stop the numbering of everyone's events.
    who text := left(coalesce(nullif(current_setting('attache.subject', true), ''), session_user), 255);
    undone bigint[];
BEGIN
    WITH noted AS (
        INSERT INTO outbox AS o (id, tenant_id, type, time, actor, holder, field, subject, position, facts, written_in, arrivals, shift)
        SELECT (stem || substr(gen_random_uuid()::text, 16))::uuid, (SELECT tenant_id FROM files WHERE id = h.file),
               CASE sign WHEN 1 THEN 'file.attached' ELSE 'file.detached' END, moment, who,
               'records/' || c.record_type || '/' || h.record, c.field, h.file,
               coalesce((SELECT r.position FROM record_files r WHERE r.file_id = h.file AND r.record_id || '' = h.record LIMIT 1), h.position),
               '{"revision":0}', pg_current_xact_id(), sign * h.times, sign * h.positions
        FROM (SELECT file, record, min(position) AS position, count(*) AS times, sum(position) AS positions
              FROM unnest(changed) GROUP BY file, record ORDER BY record, min(position)) h
        ON CONFLICT (written_in, subject, holder) WHERE written_in IS NOT NULL DO UPDATE
        SET arrivals = o.arrivals + excluded.arrivals, shift = o.shift + excluded.shift,
            position = excluded.position, actor = excluded.actor,
            type = CASE WHEN o.arrivals + excluded.arrivals > 0 THEN 'file.attached'
                        WHEN o.arrivals + excluded.arrivals < 0 THEN 'file.detached' ELSE 'file.updated' END
        RETURNING written, arrivals, shift
    )
    SELECT array_agg(written) INTO undone FROM noted WHERE arrivals = 0 AND shift = 0;
    IF undone IS NOT NULL THEN DELETE FROM outbox WHERE written = ANY (undone); END IF;
END $$;
REVOKE EXECUTE ON FUNCTION note_references FROM PUBLIC;

-- These two are as before, but for their last statements.

CREATE OR REPLACE FUNCTION mirror(c tracked_columns, added held[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO record_files (file_id, tenant_id, type, record_id, field, position, column_id)
    SELECT a.file, (SELECT tenant_id FROM files WHERE id = a.file), c.record_type, a.record, c.field, a.position, c.id
    FROM unnest(added) a;

    PERFORM note_references(c, added, 1);
END $$;

CREATE OR REPLACE FUNCTION drop_references(c tracked_columns, gone held[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET enable_material = off SET jit = off AS $$
DECLARE
    freed uuid[];
    left_from held[];
    line text := history_line('detached', 'left a tracked column');
    moment bigint := now_ms();
BEGIN
    WITH dropped AS (
        DELETE FROM record_files WHERE ctid = ANY (ARRAY(
            SELECT m.ctid FROM unnest(gone) g, LATERAL (
                SELECT r.ctid FROM record_files r
                WHERE r.column_id = c.id AND r.file_id = g.file AND r.record_id || '' = g.record AND r.position = g.position LIMIT 1
            ) m))
        RETURNING file_id, record_id, position
    )
    SELECT array_agg(file_id), array_agg((file_id, record_id, '', position)::held) INTO freed, left_from FROM dropped;

    WITH detached AS (
        UPDATE files f
        SET state = 'detached', due_at = moment, changed_at = moment, detached_in = pg_current_xact_id(), history = history || line
        WHERE f.id = ANY (freed) AND f.state = 'attached'
          AND NOT EXISTS (SELECT FROM record_files r WHERE r.file_id = f.id OFFSET 0)
        RETURNING tenant_id, size
    )
    INSERT INTO usage (tenant_id, files, bytes) SELECT tenant_id, -count(*), -sum(size) FROM detached GROUP BY tenant_id;

    PERFORM note_references(c, left_from, -1);
END $$;
