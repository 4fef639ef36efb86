-- JSON: what its content has told of it, such as its width and height.
ALTER TABLE files ADD traits text;
-- The kind of look that it still waits for.
ALTER TABLE files ADD awaits text;

UPDATE files SET awaits = CASE
    WHEN media_type IN ('image/heic', 'image/heif', 'image/avif') THEN 'heif'
    WHEN media_type IN ('image/jpeg', 'image/png', 'image/apng', 'image/webp', 'image/gif', 'image/tiff', 'image/bmp') THEN 'image'
    WHEN media_type LIKE 'video/%' THEN 'video'
    WHEN media_type LIKE 'audio/%' THEN 'audio'
    WHEN media_type = 'application/pdf' THEN 'pdf'
    ELSE 'text' END
WHERE state IN ('ready', 'attached') AND NOT staged AND (
    media_type LIKE 'text/%' OR media_type LIKE '%+json' OR media_type LIKE '%+xml'
    OR media_type LIKE 'video/%' OR media_type LIKE 'audio/%' OR media_type IN (
        'image/heic', 'image/heif', 'image/avif', 'image/jpeg', 'image/png', 'image/apng', 'image/webp', 'image/gif', 'image/tiff',
        'image/bmp', 'application/pdf', 'application/json', 'application/yaml', 'application/x-sql', 'message/rfc822'));

CREATE INDEX files_undescribed ON files (awaits, id) WHERE awaits IS NOT NULL;
ALTER TABLE files ALTER traits SET STATISTICS 0, ALTER awaits SET STATISTICS 0;
