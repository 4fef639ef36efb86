-- Both locks at once or neither, so that no transaction of the application waits for this one for long.
DO $$ BEGIN
    SET LOCAL lock_timeout = '100ms';
    FOR attempt IN 1..600 LOOP
        BEGIN
            LOCK idempotency;
            LOCK files IN SHARE ROW EXCLUSIVE MODE;
            SET LOCAL lock_timeout = 0;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.4);
        END;
    END LOOP;
    RAISE 'an open transaction has kept Attaché''s tables locked for five minutes' USING ERRCODE = '55P03';
END $$;

CREATE TABLE shares (
    id             uuid PRIMARY KEY,
    tenant_id      uuid NOT NULL,
    subject        text COLLATE "C",
    created_at     bigint NOT NULL,
    scope          text COLLATE "C" NOT NULL,
    -- The record or the area that the scope lies in, and the entry that it names.
    holder         text COLLATE "C" NOT NULL,
    entry_id       uuid,
    -- Both JSON: what it allows, and the credential that made it.
    terms          text NOT NULL,
    maker          text NOT NULL,
    password       text,
    -- How often the password has been changed.
    generation     bigint NOT NULL,
    guesses_until  bigint NOT NULL,
    visits         bigint NOT NULL DEFAULT 0,
    downloads      bigint NOT NULL DEFAULT 0,
    uploads        bigint NOT NULL DEFAULT 0,
    uploaded_bytes bigint NOT NULL DEFAULT 0,
    entries        bigint NOT NULL DEFAULT 0,
    last_used_at   bigint
);
CREATE INDEX shares_by_tenant ON shares (tenant_id, id);
CREATE INDEX shares_by_holder ON shares (tenant_id, holder, id);
CREATE INDEX shares_by_subject ON shares (tenant_id, subject, id);
CREATE INDEX shares_by_entry ON shares (entry_id) WHERE entry_id IS NOT NULL;

-- The files that a visit has been counted for.
CREATE TABLE share_downloads (
    visit   uuid NOT NULL,
    file_id uuid NOT NULL,
    until   bigint NOT NULL,
    PRIMARY KEY (visit, file_id)
);
CREATE INDEX share_downloads_by_end ON share_downloads (until);

-- What visitors have staged.
CREATE TABLE share_uploads (
    share_id uuid NOT NULL REFERENCES shares ON DELETE CASCADE,
    file_id  uuid NOT NULL,
    PRIMARY KEY (share_id, file_id)
);

-- A hash of what the token that got the answer could do. Null for a key.
ALTER TABLE idempotency ADD powers text;

-- Where purged folders were, for as long as something that was binned out of them may be in the bin.
CREATE TABLE gone_folders (
    area_id   uuid NOT NULL,
    id        uuid NOT NULL,
    parent_id uuid NOT NULL,
    gone_at   bigint NOT NULL,
    PRIMARY KEY (area_id, id)
);

CREATE TABLE holds (
    id           uuid PRIMARY KEY,
    tenant_id    uuid NOT NULL,
    -- Null once it has ended, until cleanup has let its files go.
    name         text COLLATE "C",
    -- It covers the holder `scope`, and all whose names start with `prefix`.
    scope        text COLLATE "C",
    prefix       text COLLATE "C",
    reason       text,
    until        bigint,
    created_at   bigint NOT NULL,
    placed_by    text NOT NULL,
    -- The `due_at` of the files that wait for it: far in the future, and no other hold's.
    parked_at    bigint NOT NULL UNIQUE,
    -- The tenant's old events up to this place are all kept by holds.
    events_until bigint NOT NULL DEFAULT 0,
    UNIQUE (tenant_id, name)
);

-- The rows of tracked tables that a file's id has moved on from.
CREATE TABLE former_holders (
    file_id uuid NOT NULL REFERENCES files ON DELETE CASCADE,
    holder  text COLLATE "C" NOT NULL,
    PRIMARY KEY (file_id, holder)
);
CREATE INDEX former_holders_by_holder ON former_holders (holder);

CREATE FUNCTION note_former_holder() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, attache, pg_temp AS $$
BEGIN
    INSERT INTO former_holders VALUES (OLD.id, OLD.holder) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
REVOKE EXECUTE ON FUNCTION note_former_holder FROM PUBLIC;

CREATE TRIGGER former_holder AFTER UPDATE OF holder ON files
FOR EACH ROW WHEN (OLD.was_attached AND OLD.holder <> NEW.holder) EXECUTE FUNCTION note_former_holder();
ALTER TABLE files ENABLE ALWAYS TRIGGER former_holder;

-- No samples of users' text, which would outlive an erasure.
ALTER TABLE idempotency ALTER powers SET STATISTICS 0;
DO $$
DECLARE
    found record;
BEGIN
    FOR found IN
        SELECT attrelid::regclass AS tbl, attname FROM pg_attribute
        WHERE attrelid = ANY ('{shares, holds, former_holders}'::regclass[]) AND atttypid = 'text'::regtype
    LOOP
        EXECUTE format('ALTER TABLE %s ALTER %I SET STATISTICS 0', found.tbl, found.attname);
    END LOOP;
END $$;
