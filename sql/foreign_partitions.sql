-- Writable foreign tables as partitions, beside hot ones, with their columns in other orders.
\i sql/storage_twins.sql
\i sql/foreign_server.sql
CREATE TABLE h (day int NOT NULL, id int, note text);
CREATE TABLE t (day int NOT NULL, id int, note text) PARTITION BY RANGE (day) USING holo;
CREATE TABLE hot PARTITION OF t FOR VALUES FROM (20) TO (30);
CREATE FOREIGN TABLE cold PARTITION OF t FOR VALUES FROM (10) TO (20) SERVER lake OPTIONS (path 't/cold');
CREATE FOREIGN TABLE colder (note text, gone int, id int, day int NOT NULL) SERVER lake;
ALTER TABLE colder DROP gone;
INSERT INTO colder VALUES ('stray', 0, 15);
ALTER TABLE t ATTACH PARTITION colder FOR VALUES FROM (0) TO (10);
DELETE FROM colder;
ALTER TABLE t ATTACH PARTITION colder FOR VALUES FROM (0) TO (10);
CREATE FOREIGN TABLE rest PARTITION OF t DEFAULT SERVER lake;

SELECT pg_temp.twins($$INSERT INTO @ SELECT i % 35, i, md5(i::text) FROM generate_series(1, 50000) i$$);
SELECT holo.flush('t');
SELECT pg_temp.twins($$COPY @ FROM PROGRAM 'seq 50001 100000 | awk ''{ print $1 % 35 "," $1 ",x" }''' CSV$$);
SELECT tableoid::regclass, count(*) FROM t GROUP BY 1 ORDER BY min(day);
SET client_min_messages = error;
CREATE TABLE late PARTITION OF t FOR VALUES FROM (30) TO (40);
INSERT INTO cold VALUES (5, 0);
UPDATE cold SET day = 5 WHERE id = 10;

SET holo.enable_vectorized = require;
EXPLAIN (COSTS OFF) SELECT day, count(*) FROM t WHERE day < 25 GROUP BY 1;
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE day BETWEEN 15 AND 25;
SELECT sum(id) FROM t;
SELECT * FROM t ORDER BY id DESC LIMIT 2;
RESET holo.enable_vectorized;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
CREATE FUNCTION pg_temp.read(engine text, workers text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT set_config('holo.enable_vectorized', engine, true),
           set_config('max_parallel_workers_per_gather', workers, true);
    SELECT string_agg(pg_temp.agree(query), ', ') FROM unnest(ARRAY[
        'SELECT sum(id) FROM @', 'SELECT note, id FROM @ WHERE id % 1000 = 0 ORDER BY id',
        'SELECT d, (SELECT count(*) FROM @ WHERE day = d) FROM generate_series(5, 35, 10) d']) query
$$;
SELECT pg_temp.read(engine, workers) FROM unnest('{on,off}'::text[]) engine, unnest('{0,4}'::text[]) workers;

-- Rows change in place, and move in. PostgreSQL moves none out of a foreign table.
SELECT pg_temp.twins('UPDATE @ SET note = ''changed'' WHERE id % 100 = 0');
SELECT pg_temp.twins('UPDATE @ SET day = 5 WHERE id % 100 = 1 AND (day < 10 OR day BETWEEN 20 AND 29)');
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 100 = 2');
UPDATE t SET day = 25 WHERE day = 15;
SELECT pg_temp.agree(), pg_temp.agree('SELECT * FROM @ WHERE id < 100 FOR UPDATE');
UPDATE t SET id = id WHERE id BETWEEN 9 AND 10 RETURNING tableoid::regclass, day, id;

-- DDL on the parent reaches the companions.
SELECT pg_temp.twins('ALTER TABLE @ ADD five int DEFAULT 5, ALTER id TYPE bigint');
SELECT pg_temp.twins('ALTER TABLE @ RENAME note TO remark');
SELECT pg_temp.twins('ALTER TABLE @ ADD CHECK (day <> 15)');
SELECT pg_temp.agree();
SELECT pg_temp.twins('ALTER TABLE @ DROP remark');
ANALYZE t;
SELECT n_distinct FROM pg_stats WHERE tablename = 't' AND attname = 'day';
ALTER TABLE t DETACH PARTITION rest;
DELETE FROM h WHERE day >= 30;
SELECT pg_temp.agree();
SELECT pg_temp.twins('TRUNCATE @'), pg_temp.agree();
DROP TABLE t;
SELECT count(*) FROM pg_class WHERE relname ~ '_holo_[0-9a-f]{12}$';
