-- An event is written here in its change's transaction, and moves to `events` once that has committed.
CREATE TABLE outbox (
    written   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id        uuid NOT NULL,
    tenant_id uuid NOT NULL,
    type      text NOT NULL,
    time      bigint NOT NULL,
    actor     text NOT NULL,
    holder    text COLLATE "C",
    field     text,
    -- The file or the folder that it is about.
    subject   uuid,
    position  bigint,
    -- JSON. It holds no name of a file or a folder.
    facts     text NOT NULL
);

-- Those of the deployment itself have the nil tenant id.
CREATE TABLE events (
    -- Its place in the feed, which is never less than the time in microseconds of the events before it.
    seq       bigint PRIMARY KEY,
    id        uuid NOT NULL,
    tenant_id uuid NOT NULL,
    type      text NOT NULL,
    time      bigint NOT NULL,
    actor     text NOT NULL,
    holder    text COLLATE "C",
    field     text,
    subject   uuid,
    position  bigint,
    facts     text NOT NULL
);
CREATE INDEX events_by_tenant ON events (tenant_id, seq);
CREATE INDEX events_by_holder ON events (tenant_id, holder, seq);
CREATE INDEX events_by_type ON events (tenant_id, type, seq);
CREATE INDEX events_by_actor ON events (tenant_id, actor, seq);
CREATE INDEX events_by_subject ON events (subject, seq);

-- Names stand apart, so that an erasure finds them in one place wherever their events are.
CREATE TABLE event_names (
    subject       uuid NOT NULL,
    event_id      uuid NOT NULL,
    name          text NOT NULL,
    previous_name text,
    -- Only for a folder: its tenant's id and its holder.
    folder_in     text,
    PRIMARY KEY (subject, event_id)
);
CREATE INDEX event_names_of_folders ON event_names (folder_in) WHERE folder_in IS NOT NULL;

-- One row, whose lock is the turn to number events.
CREATE TABLE feed (
    -- A restore or a rewind changes it, and so ends every cursor.
    epoch  bigint PRIMARY KEY,
    head   bigint NOT NULL,
    -- How often old events have been deleted.
    sweeps bigint NOT NULL
);
INSERT INTO feed VALUES (floor(random() * 1000000000), 0, 0);

-- The last of a tenant's events that was deleted for its age, and in which sweep.
CREATE TABLE horizons (
    tenant_id uuid PRIMARY KEY,
    seq       bigint NOT NULL,
    sweep     bigint NOT NULL
);
CREATE INDEX horizons_by_sweep ON horizons (sweep);

-- Who has just been recorded as downloading a file, so that their ranges of it are not recorded again.
CREATE TABLE viewings (
    hash  uuid PRIMARY KEY,
    until bigint NOT NULL
);
CREATE INDEX viewings_by_end ON viewings (until);

-- For SQL that both databases read, where the nil id cannot be spelt.
CREATE VIEW deployment_settings AS SELECT key, value FROM settings WHERE tenant_id = '00000000-0000-0000-0000-000000000000';

CREATE TABLE webhooks (
    id              uuid PRIMARY KEY,
    tenant_id       uuid NOT NULL,
    url             text NOT NULL,
    -- A JSON list of patterns.
    types           text NOT NULL,
    secret          text NOT NULL,
    old_secret      text,
    old_until       bigint,
    enabled         boolean NOT NULL DEFAULT TRUE,
    -- From a restore until an operator resumes it.
    held            boolean NOT NULL DEFAULT FALSE,
    created_at      bigint NOT NULL,
    -- When to look at its deliveries next.
    due_at          bigint,
    last_success_at bigint,
    last_error_at   bigint,
    last_error      text
);
CREATE INDEX webhooks_by_tenant ON webhooks (tenant_id, id);
CREATE INDEX webhooks_due ON webhooks (due_at) WHERE enabled AND NOT held;

-- An event that a webhook has not taken yet.
CREATE TABLE deliveries (
    webhook_id    uuid NOT NULL,
    seq           bigint NOT NULL,
    -- The next try, or the end of the lease on one. Null once it is given up.
    due_at        bigint,
    failures      bigint NOT NULL DEFAULT 0,
    failing_since bigint,
    PRIMARY KEY (webhook_id, seq)
);
CREATE INDEX deliveries_due ON deliveries (webhook_id, due_at, seq);

-- Queues, whose rows come and go.
ALTER TABLE outbox SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
ALTER TABLE deliveries SET (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 2000);

-- No samples of users' text, which would outlive an erasure. None of the tenants either: beside one
-- large tenant, they would send a small one's page through all events.
ALTER TABLE events ALTER tenant_id SET STATISTICS 0;
DO $$
DECLARE
    found record;
BEGIN
    FOR found IN
        SELECT attrelid::regclass AS tbl, attname FROM pg_attribute
        WHERE attrelid = ANY ('{outbox, events, event_names, webhooks}'::regclass[]) AND atttypid = 'text'::regtype
    LOOP
        EXECUTE format('ALTER TABLE %s ALTER %I SET STATISTICS 0', found.tbl, found.attname);
    END LOOP;
END $$;
