-- pg_stats keeps samples of each column, and they would outlive an erasure. No plan here needs those of
-- users' text, so none is taken. Giving a column its own type again drops the samples that it has, and
-- rewrites no row. The view must not use the columns meanwhile, and replacing it keeps its grants.
DO $$
DECLARE
    definition text := pg_get_viewdef('attachments');
    found record;
BEGIN
    CREATE OR REPLACE VIEW attachments AS
    SELECT NULL::uuid AS id, NULL::text COLLATE "C" AS tenant, NULL::text COLLATE "C" AS record_type,
           NULL::text COLLATE "C" AS record_id, NULL::text COLLATE "C" AS field, NULL::text COLLATE "C" AS name,
           NULL::text AS media_type, NULL::bigint AS size;
    FOR found IN
        SELECT c.oid::regclass AS tbl,
               string_agg(format('ALTER %I TYPE text COLLATE %s', attname, attcollation::regcollation), ', ') AS retype,
               string_agg(format('ALTER %I SET STATISTICS 0', attname), ', ') AS silence
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND atttypid = 'text'::regtype
        WHERE relnamespace = 'attache'::regnamespace AND relkind = 'r' AND relname <> 'tracked_columns'
          AND attname NOT IN ('state', 'verdict', 'kind')
        GROUP BY c.oid
    LOOP
        EXECUTE format('ALTER TABLE %s %s', found.tbl, found.retype);
        EXECUTE format('ALTER TABLE %s %s', found.tbl, found.silence);
    END LOOP;
    EXECUTE 'CREATE OR REPLACE VIEW attachments AS ' || definition;
END $$;
