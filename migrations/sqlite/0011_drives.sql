-- What a drive's client gave as the time of the content, and its own properties as JSON.
ALTER TABLE entries ADD modified_at INTEGER;
ALTER TABLE entries ADD properties TEXT;
-- A file that only drives show has the kind 'hidden'. This is when cleanup next looks at it.
ALTER TABLE entries ADD hidden_until INTEGER;
-- In place of `file_id`, on a hidden row that shows what is now a document's earlier version.
ALTER TABLE entries ADD echo_of BLOB;
-- A hash of a credential and of the step in a save that it has taken here.
ALTER TABLE entries ADD mark BLOB;
ALTER TABLE entries ADD marked_until INTEGER;
CREATE INDEX entries_hidden ON entries (hidden_until) WHERE hidden_until IS NOT NULL;
CREATE INDEX entries_by_mark ON entries (mark) WHERE mark IS NOT NULL;

CREATE TABLE locks (
    id         BLOB PRIMARY KEY,
    area_id    BLOB NOT NULL REFERENCES areas ON DELETE CASCADE,
    -- At the root, the area's id.
    entry_id   BLOB NOT NULL,
    is_deep    INTEGER NOT NULL,
    is_shared  INTEGER NOT NULL,
    -- It has stayed with its document through a save by renaming.
    is_carried INTEGER NOT NULL,
    held_by    TEXT NOT NULL,
    -- What the client said of its user, as XML.
    owner      TEXT,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX locks_by_area ON locks (area_id, expires_at);
CREATE INDEX locks_by_entry ON locks (entry_id);
