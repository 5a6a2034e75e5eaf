-- Index-only scans skip the table where they may, and only there.
\i sql/storage_twins.sql

CREATE TABLE t (id int PRIMARY KEY, n int) USING holo WITH (autovacuum_enabled = off);
CREATE TABLE h (LIKE t INCLUDING ALL) USING heap;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
CREATE FUNCTION pg_temp.scan() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) SELECT id FROM t WHERE id > 0' INTO plan;
    plan := plan -> 0 -> 'Plan';
    RETURN concat_ws(', ', pg_temp.agree('SELECT id FROM @ WHERE id > 0'), plan ->> 'Node Type',
                     CASE WHEN plan ->> 'Heap Fetches' = '0' THEN 'no fetches'
                          WHEN (plan ->> 'Heap Fetches')::int < 1000 THEN 'some fetches'
                          ELSE 'many fetches' END);
END $$;

SELECT pg_temp.twins('INSERT INTO @ SELECT i, 0 FROM generate_series(1, 5000) i');
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 10 = 0');
SELECT holo.flush('t');
SELECT pg_temp.scan();
VACUUM t;
SELECT pg_temp.scan(), relallvisible > 0 FROM pg_class WHERE relname = 't';

-- Each kind of write clears its block's bit.
SELECT pg_temp.twins('DELETE FROM @ WHERE id = 1');
SELECT pg_temp.twins('UPDATE @ SET id = -id WHERE id = 2001');
SELECT pg_temp.twins('DELETE FROM @ WHERE id = 4001 RETURNING n');
SELECT pg_temp.scan();

-- Folded rows are still in the index.
SELECT holo.compact('t');
SELECT pg_temp.scan();
VACUUM (INDEX_CLEANUP off) t;
SELECT pg_temp.agree('SELECT id FROM @ WHERE id > 0');
VACUUM t;
SELECT pg_temp.scan();

-- One VACUUM folds, cleans the index and sets the bits.
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 3 = 0');
VACUUM t;
SELECT pg_temp.scan();
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 7 = 0');
SELECT pg_temp.scan();

-- A load gets its bits only once it is frozen, and one that was rolled back never does.
BEGIN;
COPY t FROM PROGRAM 'seq -f %g,1 10001 15000' (FORMAT csv);
ROLLBACK;
SELECT pg_temp.twins($$COPY @ FROM PROGRAM 'seq -f %g,1 20001 25000' (FORMAT csv)$$);
SELECT pg_temp.scan();
VACUUM t;
SELECT pg_temp.scan();

-- New rows inherit no bits.
SELECT pg_temp.twins('DELETE FROM @');
VACUUM t;
SELECT holo.compact('t');
VACUUM t;
VACUUM t;
BEGIN;
INSERT INTO t SELECT i, 0 FROM generate_series(1, 5000) i;
ROLLBACK;
SELECT pg_temp.agree('SELECT id FROM @ WHERE id > 0');
