-- Index builds that sort ahead, and scans that decode only some columns, against a heap twin.
\i sql/storage_twins.sql
CREATE EXTENSION amcheck;

CREATE TABLE t (id int, a smallint, b bigint, f float8, d numeric, s text COLLATE "C", u uuid,
                wide text COLLATE "C", p point) USING holo;
CREATE TABLE h (LIKE t) USING heap;
CREATE VIEW source (i, a, b, f, d, s, u, wide, p) AS
    SELECT i, nullif(hashint4(i) % 50, 7), hashint8extended(i, 0),
           CASE i % 100 WHEN 0 THEN 'NaN' WHEN 1 THEN '-0' ELSE hashint4(i) % 999 / 7.0::float8 END,
           nullif(hashint4(i) % 500, 0) / 10.0, nullif('s' || hashint4(i) % 300, 's1'),
           md5(i::text)::uuid, CASE WHEN i % 500 = 0 THEN repeat(md5(i::text), 2000) END,
           point(i % 100, i / 100)
    FROM generate_series(1, 20000) i;
SELECT pg_temp.twins('INSERT INTO @ TABLE source');
SELECT holo.flush('t');
SELECT pg_temp.twins('INSERT INTO @ SELECT * FROM source WHERE i % 10 = 0');
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 7 = 0');
SELECT pg_temp.twins('UPDATE @ SET a = -a WHERE id % 11 = 0');

-- Gives the build's outcome, and whether the index is sound and has every row.
CREATE FUNCTION pg_temp.build(definition text, kind text DEFAULT '') RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    outcome text := pg_temp.twins(format('CREATE %s INDEX @_index ON @ %s', kind, definition));
BEGIN
    IF outcome = '0 rows' THEN
        PERFORM bt_index_parent_check('t_index', true);
        DROP INDEX t_index, h_index;
        RETURN 'sound';
    END IF;
    RETURN outcome;
END $$;

-- With so little memory, the keys come in several stretches.
SET maintenance_work_mem = '1MB';
SELECT definition, pg_temp.build(definition) FROM unnest(ARRAY[
    '(id)', '(a DESC NULLS LAST)', '(f, d NULLS FIRST)', '(s, b DESC) INCLUDE (u, p)', '(u)', '(wide)',
    '(s text_pattern_ops)', '((ARRAY[a, id]), lower(s)) WHERE f > 0', '(md5(wide), (b % 3))']) definition;
SELECT pg_temp.build('(b)', 'UNIQUE'), pg_temp.build('(b) WHERE id % 10 <> 0', 'UNIQUE');
RESET maintenance_work_mem;

-- A build is shared out by the table's rows, however few bytes they take.
CREATE TABLE tiny USING holo AS SELECT 1 AS n FROM generate_series(1, 40000);
SELECT holo.compact('tiny');
SET min_parallel_table_scan_size = '512kB';
SET client_min_messages = debug1;
CREATE INDEX ON tiny (n) WITH (deduplicate_items = off);
SET client_min_messages = warning;
SELECT pg_temp.build('(s, a)');
RESET min_parallel_table_scan_size;

CREATE INDEX ON t (id);
CREATE INDEX ON t USING gist (circle(p, 0.5));
SET enable_seqscan = off;
CREATE FUNCTION pg_temp.by_index(query text) RETURNS text LANGUAGE plpgsql
SET enable_bitmapscan = off SET enable_indexscan = on AS $$
DECLARE
    plain text := pg_temp.agree(query);
BEGIN
    SET LOCAL enable_bitmapscan = on;
    SET LOCAL enable_indexscan = off;
    RETURN concat_ws(', ', plain, pg_temp.agree(query));
END $$;
SELECT pg_temp.by_index(query) FROM unnest(ARRAY[
    'SELECT u FROM @ WHERE id < 600',
    'SELECT f FROM @ WHERE id < 600 AND s > ''s2''',
    'SELECT @ FROM @ WHERE id < 600',
    'SELECT a, (SELECT max(i.d) FROM @ i WHERE i.id = o.a AND i.b < o.b) FROM @ o WHERE id < 600',
    'SELECT o.s, i.u FROM @ o JOIN @ i ON i.id = o.a WHERE o.id < 600 ORDER BY 1, 2',
    'SELECT d FROM @ WHERE circle(p, 0.5) && circle ''<(5, 5), 3>''',
    'SELECT s FROM @ ORDER BY circle(p, 0.5) <-> point(5.1, 5.23) LIMIT 4',
    'SELECT length(wide) FROM @ WHERE id < 600 FOR UPDATE']) query;
