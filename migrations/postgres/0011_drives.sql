-- What a drive's client gave as the time of the content, and its own properties as JSON.
ALTER TABLE entries ADD modified_at bigint;
ALTER TABLE entries ADD properties text;
-- A file that only drives show has the kind 'hidden'. This is when cleanup next looks at it.
ALTER TABLE entries ADD hidden_until bigint;
-- In place of `file_id`, on a hidden row that shows what is now a document's earlier version.
ALTER TABLE entries ADD echo_of uuid;
-- A hash of a credential and of the step in a save that it has taken here.
ALTER TABLE entries ADD mark uuid;
ALTER TABLE entries ADD marked_until bigint;
CREATE INDEX entries_hidden ON entries (hidden_until) WHERE hidden_until IS NOT NULL;
CREATE INDEX entries_by_mark ON entries (mark) WHERE mark IS NOT NULL;

CREATE TABLE locks (
    id         uuid PRIMARY KEY,
    area_id    uuid NOT NULL REFERENCES areas ON DELETE CASCADE,
    -- At the root, the area's id.
    entry_id   uuid NOT NULL,
    is_deep    boolean NOT NULL,
    is_shared  boolean NOT NULL,
    -- It has stayed with its document through a save by renaming.
    is_carried boolean NOT NULL,
    held_by    text NOT NULL,
    -- What the client said of its user, as XML.
    owner      text,
    expires_at bigint NOT NULL
);
CREATE INDEX locks_by_area ON locks (area_id, expires_at);
CREATE INDEX locks_by_entry ON locks (entry_id);

ALTER TABLE entries ALTER properties SET STATISTICS 0;
ALTER TABLE locks ALTER held_by SET STATISTICS 0, ALTER owner SET STATISTICS 0;
