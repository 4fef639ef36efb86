-- Only for an upload that was begun without a length: the most that it may have. Until the length is
-- known, `length` is the largest integer, which no version takes for complete.
ALTER TABLE resumables ADD COLUMN max_bytes INTEGER;
-- Its Upload-Concat header: `partial`, which stays in pieces, or `final;` and the parts that it was made of.
ALTER TABLE resumables ADD COLUMN concatenation TEXT;
