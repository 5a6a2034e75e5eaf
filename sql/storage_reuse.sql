-- Logical blocks are used again, by memtable pages and by loads, once no index lists them.
\i sql/storage_twins.sql

CREATE TABLE t (id int PRIMARY KEY, tags int[]) USING holo;
CREATE INDEX ON t USING gin (tags);
CREATE TABLE h (LIKE t INCLUDING ALL) USING heap;

CREATE FUNCTION pg_temp.top_block() RETURNS int LANGUAGE sql
    AS $$ SELECT max((ctid::text::point)[0])::int FROM t $$;

-- Looks every key up, old and new, so that an entry left over from a block's last use would show.
CREATE FUNCTION pg_temp.indexes_agree() RETURNS text LANGUAGE sql
    SET enable_seqscan = off SET holo.enable_vectorized = off AS $$
    SELECT concat_ws(', ', pg_temp.agree('SELECT * FROM @ WHERE id >= 0'),
                     pg_temp.agree('SELECT * FROM @ WHERE tags && ''{0}'''),
                     pg_temp.agree('SELECT * FROM @ WHERE tags && ''{1}'''),
                     (SELECT min(problem) FROM holo.verify('t')))
$$;

SELECT pg_temp.twins('INSERT INTO @ SELECT i, ''{0}'' FROM generate_series(1, 3000) i');
SELECT pg_temp.top_block() AS fresh \gset

-- Overwriting levels off.
\set ECHO none
SELECT step FROM generate_series(1, 8) round, unnest(ARRAY[
    'DO $$ BEGIN PERFORM holo.compact(''t''); END $$', 'VACUUM t',
    'UPDATE t SET id = id + 3000, tags = ARRAY[1 - tags[1]]']) WITH ORDINALITY s (step, number)
ORDER BY round, number \gexec
\set ECHO all
UPDATE h SET id = id + 8 * 3000;
SELECT pg_temp.top_block() <= 2 * :fresh + 2, pg_temp.indexes_agree();

-- Nothing is reused while indexes still list it.
SELECT pg_temp.twins('DELETE FROM @');
SELECT holo.compact('t');
VACUUM t;
SELECT pg_temp.twins('INSERT INTO @ SELECT i, ''{0}'' FROM generate_series(1, 3000) i');
SELECT pg_temp.top_block() = :fresh;
SELECT pg_temp.twins('DELETE FROM @');
SELECT holo.compact('t');
VACUUM (INDEX_CLEANUP off) t;
SELECT pg_temp.twins('INSERT INTO @ SELECT i, ''{1}'' FROM generate_series(5001, 8000) i');
SELECT min((ctid::text::point)[0]) > :fresh, pg_temp.indexes_agree() FROM t;

-- A few old rows keep their blocks. Newer pages go between them, and stay in order of arrival.
TRUNCATE t, h;
SELECT pg_temp.twins('INSERT INTO @ SELECT i, ''{0}'' FROM generate_series(1, 12000) i');
SELECT pg_temp.top_block() AS fresh \gset
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 500 <> 0');
VACUUM t;
SELECT pg_temp.twins('DELETE FROM @ WHERE id = 500');
SELECT holo.compact('t');
VACUUM t;
SELECT pg_temp.twins('INSERT INTO @ SELECT i, ''{1}'' FROM generate_series(30001, 33000) i');
SELECT pg_temp.top_block() <= :fresh, pg_temp.indexes_agree();

-- A load fills the gaps that are left, whether it commits or not.
ALTER TABLE t ALTER tags SET DEFAULT '{0}';
ALTER TABLE h ALTER tags SET DEFAULT '{0}';
BEGIN;
COPY t (id) FROM PROGRAM 'seq 40001 49000';
UPDATE t SET tags = '{1}' WHERE id % 100 = 0;
SELECT count(*), pg_temp.top_block() <= :fresh FROM t;
ROLLBACK;
SELECT pg_temp.indexes_agree();
SELECT holo.compact('t');
VACUUM t;
COPY t (id) FROM PROGRAM 'seq 40001 49000';
COPY h (id) FROM PROGRAM 'seq 40001 49000';
SELECT memtable_bytes FROM holo.tables WHERE relation = 't'::regclass;
SELECT pg_temp.top_block() <= :fresh, pg_temp.indexes_agree();
SELECT pg_temp.twins('UPDATE @ SET tags = ''{1}'' WHERE id % 7 = 0'), pg_temp.indexes_agree();
SELECT holo.compact('t');
SELECT pg_temp.agree(), pg_temp.indexes_agree();
DROP TABLE t, h;
