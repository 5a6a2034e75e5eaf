-- Every kind of index, over loaded, flushed and fresh rows.
\i sql/storage_twins.sql

CREATE TABLE t (id int, n int, a int[], p point, c circle, s text) USING holo;
CREATE TABLE h (LIKE t) USING heap;
CREATE INDEX ON t USING hash (id);
CREATE INDEX ON t USING gin (a);
CREATE INDEX ON t USING brin (n);
SELECT pg_temp.twins('INSERT INTO @ SELECT i, i % 500, ARRAY[i % 10, i % 13], point(i, i % 97),
    circle(point(i % 101, i % 89), i % 7 + i / 1e5), ''s'' || i FROM generate_series(1, 8000) i');

-- These leave HOT chains, whose rows the indexes know by their roots.
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 3 = 0');
VACUUM t;
SELECT pg_temp.twins('UPDATE @ SET s = s || ''!'' WHERE id % 9 = 1');
SELECT holo.flush('t');
SELECT pg_temp.twins('UPDATE @ SET n = n + 1 WHERE id % 11 = 0');
COPY t (id, n) FROM stdin;
9001	1
9002	2
\.
INSERT INTO h (id, n) VALUES (9001, 1), (9002, 2);
CREATE INDEX ON t USING spgist (p);
CREATE INDEX ON t USING gist (c);
CREATE UNIQUE INDEX CONCURRENTLY t_s ON t (upper(s));
REINDEX INDEX CONCURRENTLY t_id_idx;

SET enable_seqscan = off;
SET holo.enable_vectorized = off;
CREATE FUNCTION pg_temp.searches() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT pg_temp.agree('SELECT id, n, s FROM @ ' || search) FROM unnest(ARRAY[
        'WHERE id IN (1, 3, 10, 11, 9002)', 'WHERE a && ''{3}''' , 'WHERE n < 10',
        'WHERE p <^ point(0, 5)', 'WHERE upper(s) > ''S7''',
        'ORDER BY c <-> point(500, 500) LIMIT 20']) search $$;
SELECT pg_temp.searches();
SELECT holo.compact('t');
VACUUM t;
SELECT pg_temp.searches();
SELECT pg_temp.twins('UPDATE @ SET n = 0 WHERE id = 10');
SELECT pg_temp.searches();
INSERT INTO t (s) VALUES ('S19!');

-- An index scan that reorders its rows shows the right xmin, or none where PostgreSQL drops the TID.
DO $$
BEGIN
    ASSERT (SELECT bool_and(xmin = (SELECT xmin FROM t WHERE id = nearest.id))
              FROM (SELECT id, xmin FROM t ORDER BY c <-> point(500, 500) LIMIT 50) nearest);
EXCEPTION WHEN feature_not_supported THEN
END $$;
DROP TABLE t, h;

-- A bitmap that is lossy, over more blocks than the file has.
CREATE TABLE t (id int PRIMARY KEY) USING holo;
COPY t FROM PROGRAM 'seq 400000';
DELETE FROM t WHERE id % 1000 = 0;
SET work_mem = '64kB';
SET enable_indexscan = off;
SET enable_indexonlyscan = off;
SELECT count(*), sum(id) FROM t WHERE id > 100;

-- Parallel scans and index builds
RESET ALL;
SET holo.enable_vectorized = off;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
INSERT INTO t SELECT generate_series(-5000, -1);
SELECT count(*), sum(id) FROM t WHERE id % 2 = 0;
REINDEX TABLE t;
SET enable_seqscan = off;
SELECT count(*), sum(id) FROM t WHERE id % 2 = 0;
DROP TABLE t;
