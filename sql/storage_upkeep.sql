-- Order, space and row identity through flush and compaction.
\i sql/storage_twins.sql

CREATE FUNCTION pg_temp.inversions(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    previous bigint;
    current bigint;
    count bigint := 0;
BEGIN
    FOR current IN EXECUTE query LOOP
        count := count + coalesce(current < previous, false)::int;
        previous := current;
    END LOOP;
    RETURN count;
END $$;
SET max_parallel_workers_per_gather = 0;

-- With no key, rows keep their order of arrival, their ctid and their xmin.
CREATE TABLE t (id int PRIMARY KEY, n int) USING holo;
INSERT INTO t SELECT i, hashint4(i) FROM generate_series(1, 100000) i;
SELECT holo.flush('t');
INSERT INTO t SELECT i, hashint4(i) FROM generate_series(100001, 140000) i;
DELETE FROM t WHERE id % 1000 = 0;
CREATE TABLE h USING heap AS SELECT *, ctid AS tid, xmin AS xid FROM t;
SELECT pg_relation_filenode('t_pkey') AS index_file, pg_relation_size('t_pkey') AS index_size \gset
SELECT holo.compact('t');
SELECT pg_temp.inversions('SELECT id FROM t');
SELECT count(*) FROM t JOIN h USING (id, n) WHERE t.ctid = tid AND t.xmin = xid;
SELECT pg_relation_size('t') < pg_relation_size('h') / 6;

-- With one, compaction sorts across segments, in little memory, and leaves the index alone.
ALTER TABLE t SET (clustering_key = 'n desc');
SET maintenance_work_mem = '1MB';
SELECT holo.compact('t');
RESET maintenance_work_mem;
SELECT pg_temp.inversions('SELECT -n::bigint FROM t');
SELECT count(*) FROM t JOIN h USING (id, n) WHERE t.ctid = tid AND t.xmin = xid;
SELECT pg_temp.agree('SELECT id, n FROM @ WHERE id BETWEEN 99900 AND 100100');
SELECT pg_relation_filenode('t_pkey') = :index_file, pg_relation_size('t_pkey') = :index_size;

-- The planner knows the size with no ANALYZE.
CREATE FUNCTION pg_temp.estimate(name regclass) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE format('EXPLAIN (FORMAT JSON) TABLE %s', name) INTO plan;
    RETURN plan -> 0 -> 'Plan' ->> 'Plan Rows';
END $$;
SELECT pg_temp.estimate('t');
INSERT INTO t SELECT -i, i FROM generate_series(1, 20000) i;
SELECT pg_temp.estimate('t') BETWEEN 159000 AND 161000;

-- Space comes back, and VACUUM cleans the index of rows that compaction dropped.
DELETE FROM t WHERE id > 0;
SELECT holo.compact('t');
SELECT pg_relation_size('t') < 200000;
VACUUM t;
SELECT reltuples FROM pg_class WHERE relname IN ('t', 't_pkey');
DROP TABLE t, h;

-- Overwriting every row again and again reuses pages, with no exclusive lock.
CREATE TABLE t (id int, n int) USING holo;
INSERT INTO t SELECT i, 0 FROM generate_series(1, 5000) i;
SELECT 'UPDATE t SET n = n + 1', 'SELECT holo.flush(''t'')' FROM generate_series(1, 4) \gexec
SELECT pg_relation_size('t') AS size \gset
\set ECHO none
\o /dev/null
SELECT 'UPDATE t SET n = n + 1', 'SELECT holo.flush(''t'')' FROM generate_series(1, 12) \gexec
\o
\set ECHO all
SELECT pg_relation_size('t') < :size * 1.5, min(n), max(n), count(*) FROM t;
DROP TABLE t;

-- Temporary, unlogged and partitioned tables
CREATE TEMP TABLE t (id int PRIMARY KEY) USING holo;
CREATE UNLOGGED TABLE h (id int PRIMARY KEY) USING holo;
SELECT pg_temp.twins('INSERT INTO @ SELECT generate_series(1, 3000)');
BEGIN;
DECLARE c CURSOR FOR SELECT id FROM t;
FETCH c;
SELECT holo.compact('t'), holo.compact('h');
SELECT holo.compact('t');
MOVE 2990 IN c;
FETCH c;
COMMIT;
SELECT pg_temp.twins('DELETE FROM @ WHERE id > 10');
SELECT holo.compact('t'), holo.compact('h');
SELECT pg_temp.agree();
DROP TABLE t, h;

CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (5000) USING holo;
CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (5000) TO (20000) USING heap;
INSERT INTO p SELECT generate_series(0, 9999);
SELECT holo.compact('p');
SELECT pg_relation_size('p1') < pg_relation_size('p2') / 2;
UPDATE p SET id = id + 10000 WHERE id < 10;
SELECT count(*), min(id) FROM p1;
DROP TABLE p;
