-- All locks at once or none, so that no transaction of the application ends up in a deadlock with this one.
DO $$ BEGIN
    SET LOCAL lock_timeout = '100ms';
    FOR attempt IN 1..600 LOOP
        BEGIN
            -- Those that the application uses come last, so that it waits for no more than a moment.
            LOCK meta, subject_epochs, tenant_keys, settings, idempotency, imported, jobs,
                 record_types, records, areas, entries, resumables, pieces,
                 alarms, tenants, files, record_files, usage, attachments;
            SET LOCAL lock_timeout = 0;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.4);
        END;
    END LOOP;
    RAISE 'an open transaction has kept Attaché''s tables locked for five minutes' USING ERRCODE = '55P03';
END $$;

-- Well under PostgreSQL's deadlock_timeout, so that this gives way before the application's DDL is stopped.
ALTER FUNCTION fault_of SET lock_timeout = '200ms';

-- They have no key, and without this a publication of all tables refuses every DELETE on them.
ALTER TABLE usage REPLICA IDENTITY FULL;
ALTER TABLE record_files REPLICA IDENTITY FULL;
