-- The vector engine's view of a table follows each change, whatever the backend has cached.
\i sql/storage_twins.sql

CREATE TABLE t (id int, n bigint, s text, f float4) USING holo;
CREATE TABLE h (LIKE t) USING heap;
CREATE FUNCTION pg_temp.sums() RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(DISTINCT pg_temp.agree(query), ', ') FROM unnest(ARRAY[
        'SELECT count(*) FROM @', 'SELECT sum(n) FROM @', 'SELECT sum(n), max(s), max(f) FROM @',
        'SELECT sum(n) FROM @', 'SELECT sum(length(s)), min(id) FROM @']) query $$;

SELECT pg_temp.twins('INSERT INTO @ SELECT i, i, i, i FROM generate_series(1, 5000) i');
SELECT holo.flush('t');
SELECT pg_temp.twins('INSERT INTO @ SELECT i, nullif(i % 9, 0), i FROM generate_series(5001, 11000) i');
SELECT pg_temp.sums();
SELECT pg_temp.twins('UPDATE @ SET n = n + 1 WHERE id IN (7, 5007)');
SELECT pg_temp.sums();
SELECT pg_temp.twins('DELETE FROM @ WHERE id IN (8, 8000)');
SELECT pg_temp.sums();

-- A rollback changes no page.
BEGIN;
SELECT pg_temp.twins('DELETE FROM @ WHERE id IN (9, 9000)');
SELECT pg_temp.sums();
SAVEPOINT a;
SELECT pg_temp.twins('UPDATE @ SET n = -5 WHERE id IN (10, 10000)');
SELECT pg_temp.sums();
ROLLBACK TO a;
SELECT pg_temp.sums();
ROLLBACK;
SELECT pg_temp.sums();

-- A column that is added again under the same number
BEGIN;
SELECT pg_temp.twins('ALTER TABLE @ ADD x int DEFAULT 1');
SELECT pg_temp.agree('SELECT sum(x) FROM @');
ROLLBACK;
SELECT pg_temp.twins('ALTER TABLE @ ADD x text DEFAULT ''two''');
SELECT pg_temp.agree('SELECT max(x) FROM @');

-- Values large enough to end a batch in the middle of a page
SELECT pg_temp.twins('INSERT INTO @ SELECT i, 1, repeat(i::text, 300000) FROM generate_series(100, 140) i');
SELECT pg_temp.sums();
SELECT holo.flush('t');
SELECT pg_temp.sums();

ALTER TABLE t SET UNLOGGED;
SELECT pg_temp.sums();
SELECT pg_temp.twins('DELETE FROM @ WHERE id < 200');
SELECT pg_temp.sums();
DROP TABLE t, h;
