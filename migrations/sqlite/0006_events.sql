-- An event is written here in its change's transaction, and moves to `events` once that has committed.
CREATE TABLE outbox (
    written   INTEGER PRIMARY KEY,
    id        BLOB NOT NULL,
    tenant_id BLOB NOT NULL,
    type      TEXT NOT NULL,
    time      INTEGER NOT NULL,
    actor     TEXT NOT NULL,
    holder    TEXT,
    field     TEXT,
    -- The file or the folder that it is about.
    subject   BLOB,
    position  INTEGER,
    -- JSON. It holds no name of a file or a folder.
    facts     TEXT NOT NULL
) STRICT;

-- Those of the deployment itself have the nil tenant id.
CREATE TABLE events (
    -- Its place in the feed, which is never less than the time in microseconds of the events before it.
    seq       INTEGER PRIMARY KEY,
    id        BLOB NOT NULL,
    tenant_id BLOB NOT NULL,
    type      TEXT NOT NULL,
    time      INTEGER NOT NULL,
    actor     TEXT NOT NULL,
    holder    TEXT,
    field     TEXT,
    subject   BLOB,
    position  INTEGER,
    facts     TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_tenant ON events (tenant_id, seq);
CREATE INDEX events_by_holder ON events (tenant_id, holder, seq);
CREATE INDEX events_by_type ON events (tenant_id, type, seq);
CREATE INDEX events_by_actor ON events (tenant_id, actor, seq);
CREATE INDEX events_by_subject ON events (subject, seq);

-- Names stand apart, so that an erasure finds them in one place wherever their events are.
CREATE TABLE event_names (
    subject       BLOB NOT NULL,
    event_id      BLOB NOT NULL,
    name          TEXT NOT NULL,
    previous_name TEXT,
    -- Only for a folder: its tenant's id and its holder.
    folder_in     TEXT,
    PRIMARY KEY (subject, event_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX event_names_of_folders ON event_names (folder_in) WHERE folder_in IS NOT NULL;

-- One row, whose lock is the turn to number events.
CREATE TABLE feed (
    -- A restore or a rewind changes it, and so ends every cursor.
    epoch  INTEGER PRIMARY KEY,
    head   INTEGER NOT NULL,
    -- How often old events have been deleted.
    sweeps INTEGER NOT NULL
) STRICT;
INSERT INTO feed VALUES (abs(random() % 1000000000), 0, 0);

-- The last of a tenant's events that was deleted for its age, and in which sweep.
CREATE TABLE horizons (
    tenant_id BLOB PRIMARY KEY,
    seq       INTEGER NOT NULL,
    sweep     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX horizons_by_sweep ON horizons (sweep);

-- Who has just been recorded as downloading a file, so that their ranges of it are not recorded again.
CREATE TABLE viewings (
    hash  BLOB PRIMARY KEY,
    until INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX viewings_by_end ON viewings (until);

-- For SQL that both databases read, where the nil id cannot be spelt.
CREATE VIEW deployment_settings AS SELECT key, value FROM settings WHERE tenant_id = zeroblob(16);

CREATE TABLE webhooks (
    id              BLOB PRIMARY KEY,
    tenant_id       BLOB NOT NULL,
    url             TEXT NOT NULL,
    -- A JSON list of patterns.
    types           TEXT NOT NULL,
    secret          TEXT NOT NULL,
    old_secret      TEXT,
    old_until       INTEGER,
    enabled         INTEGER NOT NULL DEFAULT TRUE,
    -- From a restore until an operator resumes it.
    held            INTEGER NOT NULL DEFAULT FALSE,
    created_at      INTEGER NOT NULL,
    -- When to look at its deliveries next.
    due_at          INTEGER,
    last_success_at INTEGER,
    last_error_at   INTEGER,
    last_error      TEXT
) STRICT;
CREATE INDEX webhooks_by_tenant ON webhooks (tenant_id, id);
CREATE INDEX webhooks_due ON webhooks (due_at) WHERE enabled AND NOT held;

-- An event that a webhook has not taken yet.
CREATE TABLE deliveries (
    webhook_id    BLOB NOT NULL,
    seq           INTEGER NOT NULL,
    -- The next try, or the end of the lease on one. Null once it is given up.
    due_at        INTEGER,
    failures      INTEGER NOT NULL DEFAULT 0,
    failing_since INTEGER,
    PRIMARY KEY (webhook_id, seq)
) STRICT, WITHOUT ROWID;
CREATE INDEX deliveries_due ON deliveries (webhook_id, due_at, seq);
