-- All locks at once or none, so that no transaction of the application ends up in a deadlock with this one.
DO $$ BEGIN
    SET LOCAL lock_timeout = '100ms';
    FOR attempt IN 1..600 LOOP
        BEGIN
            LOCK entries, files, record_files IN SHARE ROW EXCLUSIVE MODE;
            SET LOCAL lock_timeout = 0;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.4);
        END;
    END LOOP;
    RAISE 'an open transaction has kept Attaché''s tables locked for five minutes' USING ERRCODE = '55P03';
END $$;

-- Only the list that needs one of these spells its condition so. Other queries, planned while the tables
-- were small, would take it for as good as their own index.
CREATE INDEX files_by_state ON files (tenant_id, state, id) WHERE state || '' NOT IN ('attached', 'preparing', 'ready');
CREATE INDEX files_by_uploader ON files (tenant_id, uploader, id) WHERE uploader IS NOT NULL;
CREATE INDEX record_files_by_field ON record_files (tenant_id, type, field, record_id) WHERE length(field) > 0;

-- Fails the transaction, so that what is sent behind a compare-and-set need not wait for its count.
CREATE FUNCTION expect(holds boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF holds IS NOT TRUE THEN
        RAISE 'Attaché refused a change, since a row was not as it expected' USING ERRCODE = 'AT001';
    END IF;
END $$;

-- Changes to what each area holds. They are appended, so that uploads do not wait for each other.
CREATE TABLE area_usage (
    area_id uuid NOT NULL,
    files   bigint NOT NULL,
    bytes   bigint NOT NULL
);
CREATE INDEX area_usage_by_area ON area_usage (area_id);
ALTER TABLE area_usage REPLICA IDENTITY FULL;
INSERT INTO area_usage SELECT area_id, COUNT(file_id), SUM(size) FROM entries GROUP BY area_id;

CREATE FUNCTION count_entry() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO attache.area_usage VALUES (
        COALESCE(new.area_id, old.area_id),
        (new.file_id IS NOT NULL)::int - (old.file_id IS NOT NULL)::int,
        COALESCE(new.size, 0) - COALESCE(old.size, 0));
    RETURN NULL;
END $$;
CREATE TRIGGER entry_added AFTER INSERT ON entries
    FOR EACH ROW WHEN (new.file_id IS NOT NULL) EXECUTE FUNCTION count_entry();
CREATE TRIGGER entry_resized AFTER UPDATE OF size ON entries
    FOR EACH ROW WHEN (new.size <> old.size) EXECUTE FUNCTION count_entry();
CREATE TRIGGER entry_removed AFTER DELETE ON entries
    FOR EACH ROW WHEN (old.file_id IS NOT NULL) EXECUTE FUNCTION count_entry();
