-- Every kind of type and size of value survives each move between the memtable and segments.
\i sql/storage_twins.sql

CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN small AS numeric CHECK (VALUE < 1e30);
CREATE TABLE h (
    id int PRIMARY KEY, a bool, b "char", c int2, d int8, e oid, f float4, g float8, i numeric,
    j text, k varchar(9), l char(5), m name, n bytea, o uuid, p date, q time, r timetz,
    s timestamptz, u interval, v jsonb, w int[], x point, y inet, z tid, aa money, ab bit varying,
    ac tsvector, ad int4range, ae mood, af pair, ag small, ah macaddr, ai xid8, aj int
) USING heap;
ALTER TABLE h DROP aj;
CREATE TABLE t (LIKE h INCLUDING ALL) USING holo;

INSERT INTO h
SELECT i, i % 2 = 0, (i % 256 - 128)::"char", i - 1500, -i * 4611686018427::int8,
       (4294967295 - i)::oid, (ARRAY['NaN', '-0', 'Infinity', '1e-40', '0.1'])[i % 6]::float4,
       (ARRAY['NaN', '-0', '-Infinity', '5e-324', i / 7.0 || ''])[i % 6]::float8,
       (ARRAY['NaN', '1.500', '-Infinity', '1e300', i / 7.0 || ''])[i % 6]::numeric,
       repeat('é', i % 200), i, i % 100, 'n' || i, sha256(int4send(i)), md5(i::text)::uuid,
       date '2000-01-01' + i, time '0:00' + i * interval '1s', timetz '1:00+03', to_timestamp(i),
       make_interval(months => i, secs => -i), jsonb_build_object('k', i), ARRAY[i, NULL],
       point(i, -i), inet '10.0.0.0' + i, format('(%s,1)', i)::tid, i, i::bit(11),
       to_tsvector('simple', 'w' || i), int4range(i, i + 2), (enum_range(NULL::mood))[i % 3],
       ROW(i, 'x')::pair, i / 8.0, '08:00:2b:01:02:03', i::text::xid8
  FROM generate_series(1, 3000) i;
INSERT INTO h (id) VALUES (0);

-- Compressed in line, out of line, and both.
CREATE FUNCTION pg_temp.noise(bytes int) RETURNS text LANGUAGE sql IMMUTABLE
    AS $$ SELECT string_agg(md5(i::text), '') FROM generate_series(1, bytes / 32) i $$;
INSERT INTO h (id, j, n) VALUES (-1, repeat('a', 50000), NULL), (-2, pg_temp.noise(20000), ''),
    (-3, pg_temp.noise(2000000), convert_to(repeat(pg_temp.noise(100), 30000), 'UTF8'));

INSERT INTO t TABLE h;
SELECT pg_temp.agree();
SELECT holo.flush('t');
SELECT pg_temp.agree();
SET enable_seqscan = off;
SELECT pg_temp.agree('SELECT * FROM @ WHERE id IN (-3, -2, -1, 0, 1, 2, 3, 4, 5, 2999)');
RESET enable_seqscan;
SELECT pg_temp.twins('UPDATE @ SET c = 1 WHERE id % 100 IN (0, -1, -3)');
SELECT pg_temp.twins('DELETE FROM @ WHERE id = -2');
SELECT pg_temp.agree();

-- Compaction gives back the TOAST table too.
SELECT holo.compact('t');
SELECT pg_temp.agree();
SELECT pg_relation_size(reltoastrelid) FROM pg_class WHERE relname = 't';
BEGIN;
SELECT pg_temp.twins('UPDATE @ SET c = 2 WHERE id < 5');
CLUSTER t USING t_pkey;
COMMIT;
SELECT pg_temp.agree();

-- Sorting takes the same values by another path.
ALTER TABLE t SET (clustering_key = 'j desc, i');
SELECT holo.compact('t');
SELECT pg_temp.agree();
DROP TABLE t, h;

-- A key too wide for an anchor page
CREATE TABLE t (k text PRIMARY KEY, n int) USING holo;
CREATE TABLE h (LIKE t INCLUDING ALL) USING heap;
SELECT pg_temp.twins('INSERT INTO @ VALUES (repeat(''k'', 100000), 1)');
SELECT holo.flush('t');
SELECT pg_temp.twins('UPDATE @ SET n = n + 1');
SELECT pg_temp.agree();
DROP TABLE t, h;

-- A running function keeps the values that it has read.
CREATE TABLE t (id int PRIMARY KEY, s text) USING holo;
INSERT INTO t VALUES (1, pg_temp.noise(32000));
SET holo.enable_vectorized = off;
CREATE FUNCTION pg_temp.hold() RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    held text;
BEGIN
    SELECT s INTO held FROM t;
    PERFORM holo.compact('t');
    RETURN held = pg_temp.noise(32000);
END $$;
SELECT pg_temp.hold();
DROP TABLE t;

-- No columns at all
CREATE TABLE t () USING holo;
INSERT INTO t SELECT FROM generate_series(1, 3);
SELECT holo.compact('t');
SELECT segment_rows, memtable_bytes FROM holo.tables WHERE relation = 't'::regclass;
DELETE FROM t WHERE ctid = '(0,2)';
SELECT count(*), max(ctid) FROM t;
SELECT holo.compact('t');
VACUUM FULL t;
ANALYZE t;
SELECT count(*) FROM t;
SELECT * FROM holo.verify('t');
ALTER TABLE t ADD n int DEFAULT 4;
SELECT holo.compact('t');
TABLE t;
DROP TABLE t;
DROP TYPE mood, pair, small;
