
-- Where each cold table's rows belong. Segments from before `cutoff` are cold.
CREATE TABLE holo.cold_homes (
    relation regclass PRIMARY KEY,
    shown regclass NOT NULL,
    server uuid NOT NULL,
    role regrole NOT NULL,
    folder text NOT NULL,
    cutoff timestamptz NOT NULL
) USING heap;
CREATE INDEX ON holo.cold_homes (shown);

-- A home outlives its table, and its conversion to heap, until the workers notice.
CREATE VIEW holo.live_homes AS
    SELECT h.* FROM holo.cold_homes h
    JOIN pg_class c ON c.oid = relation JOIN pg_am a ON a.oid = relam AND amname = 'holo';

-- Who has written where. Only the copy of the database that is `heir` deletes a writer's objects.
-- Rows are added by heap_insert, so it must have no index.
CREATE TABLE holo.cold_folders (
    server uuid NOT NULL,
    role regrole NOT NULL,
    folder text NOT NULL,
    writer bigint NOT NULL,
    heir bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    listed_at timestamptz,
    listed_by bigint
) USING heap;

-- Tables whose compaction had to leave deleted rows, which transactions before `horizon` could see.
CREATE TABLE holo.cold_erasures (
    relation regclass NOT NULL,
    horizon xid8 NOT NULL
) USING heap;

-- They have no key, and a publication of all tables would refuse their changes.
ALTER TABLE holo.cold_folders REPLICA IDENTITY FULL;
ALTER TABLE holo.cold_erasures REPLICA IDENTITY FULL;

-- Objects that nothing refers to, and that wait for keep_deleted to pass.
CREATE TABLE holo.cold_garbage (
    server uuid,
    key text,
    writer bigint NOT NULL,
    bytes bigint NOT NULL,
    found_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (server, key)
) USING heap;

-- A foreign table gets its home when it is created.
SELECT pg_extension_config_dump('holo.cold_homes',
                                'WHERE relation = shown AND relation::oid IN (SELECT oid FROM pg_class)');
SELECT pg_extension_config_dump('holo.cold_folders', '');

-- Whoever dumps the database must read these.
GRANT SELECT ON holo.cold_homes, holo.cold_folders TO PUBLIC;
