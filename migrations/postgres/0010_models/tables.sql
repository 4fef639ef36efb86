-- All locks at once or none, so that no transaction of the application waits for this one for long.
DO $$ BEGIN
    SET LOCAL lock_timeout = '100ms';
    FOR attempt IN 1..600 LOOP
        BEGIN
            LOCK tracked_columns, attachments;
            SET LOCAL lock_timeout = 0;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.4);
        END;
    END LOOP;
    RAISE 'an open transaction has kept Attaché''s tables locked for five minutes' USING ERRCODE = '55P03';
END $$;

ALTER TABLE tracked_columns
    -- As last seen, for when the trigger that follows renames is gone.
    ADD column_name name,
    -- From register_column to adopt_column: the column that had these names before was dropped.
    ADD starts_anew boolean NOT NULL DEFAULT false;
UPDATE tracked_columns c SET column_name = coalesce((columns_of(c)).file, field);

CREATE OR REPLACE VIEW attachments AS
SELECT f.id, t.name AS tenant, r.type AS record_type, r.record_id, r.field, f.name, f.media_type, f.size,
       COALESCE(f.metadata, '{}')::jsonb AS metadata, f.blake3, f.uploader, to_timestamp(f.created_at / 1000.0) AS created_at,
       (f.traits::jsonb #>> '{measures,width}')::bigint AS width, (f.traits::jsonb #>> '{measures,height}')::bigint AS height,
       (f.traits::jsonb #>> '{measures,pages}')::bigint AS pages,
       (f.traits::jsonb #>> '{measures,duration_seconds}')::float8 AS duration_seconds
FROM record_files r JOIN files f ON f.id = r.file_id JOIN tenants t ON t.id = r.tenant_id
WHERE t.erasing_since IS NULL;
