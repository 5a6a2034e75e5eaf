-- Tables of each orientation give heap's answers to scans and lookups, and change their layout.
\i sql/storage_twins.sql

CREATE TABLE seed (
    id int PRIMARY KEY, small int2, wide int8, sparse int8, flag bool, single float4, double float8,
    price numeric, any_number numeric, word text, hash text, rare text, key uuid, document text,
    same text, tags int[]
) USING heap;
INSERT INTO seed
SELECT i, nullif(i % 10, 3), hashint8extended(i, 0), CASE WHEN i % 9 = 0 THEN i * 1000003::int8 END,
       i % 3 = 0, i / 7.0, (ARRAY['NaN', '-0', i / 3.0 || ''])[i % 4]::float8, i * 0.25,
       (ARRAY['NaN', '1.500', '1e30', i / 7.0 || ''])[i % 5]::numeric, 'word ' || i % 5,
       md5(i::text), CASE WHEN i % 50 = 0 THEN repeat('é', i % 300) END, md5(i::text)::uuid,
       CASE WHEN i % 800 = 0 THEN repeat(md5(i::text), i / 4) ELSE 'short ' || i END, 'same',
       ARRAY[i, NULL]
  FROM generate_series(1, 6000) i;
SELECT current_setting('data_directory') AS folder \gset
\set file :folder '/layouts.copy'
COPY (SELECT * FROM seed WHERE id > 3000) TO :'file';

CREATE FUNCTION pg_temp.layouts() RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(DISTINCT orientation, ' and ') FROM holo.segments WHERE relation::text = 't' $$;

-- All the rows, the engine's filters and groups, scattered lookups, and a range of keys.
CREATE FUNCTION pg_temp.check() RETURNS text LANGUAGE plpgsql SET enable_seqscan = on AS $$
DECLARE
    results text[] := ARRAY[
        pg_temp.layouts(), pg_temp.agree(),
        pg_temp.agree($q$ SELECT small, count(rare), sum(sparse), max(hash), sum(length(document))
                          FROM @ WHERE hash > '8' AND price > 100 GROUP BY 1 $q$)];
BEGIN
    SET LOCAL enable_seqscan = off;
    RETURN array_to_string(results || ARRAY[
        pg_temp.agree('SELECT r.* FROM generate_series(1, 700) n, '
                      'LATERAL (SELECT * FROM @ WHERE id = n * 2400 % 6001 + n % 2 * n LIMIT 1) r'),
        pg_temp.agree('SELECT document, sparse FROM @ WHERE id BETWEEN 1500 AND 4500'),
        (SELECT string_agg(problem, '; ') FROM holo.verify('t'))], ', ');
END $$;

\set ECHO none
\set orientation column
\i sql/storage_layouts_each.sql
\set orientation row
\i sql/storage_layouts_each.sql
\set orientation row,column
\i sql/storage_layouts_each.sql
\set ECHO all

-- Conversion keeps each row's id, and its anchor.
CREATE TABLE t (LIKE seed INCLUDING ALL) USING holo;
CREATE TABLE h (LIKE seed INCLUDING ALL) USING heap;
SELECT pg_temp.twins('INSERT INTO @ TABLE seed');
SELECT holo.compact('t');
CREATE TABLE ids USING heap AS SELECT id, ctid AS tid, xmin::text AS born FROM t;
ALTER TABLE t SET (orientation = 'row');
SELECT pg_temp.layouts();
BEGIN;
SELECT pg_temp.twins('DELETE FROM @ WHERE id < 10');
SELECT holo.compact('t');
SELECT pg_temp.check();
ROLLBACK;
ALTER TABLE t SET (orientation = 'row,column');
SELECT holo.compact('t');
SELECT pg_temp.check();
ALTER TABLE t RESET (orientation);
SELECT holo.compact('t');
SELECT pg_temp.layouts(), count(*) FROM t JOIN ids USING (id) WHERE t.ctid = tid AND t.xmin::text = born;

-- A scan of records costs more than one of columns, and a lookup in them less. Both have the best.
CREATE FUNCTION pg_temp.costs(orientation text, OUT scan float8, OUT lookups float8)
LANGUAGE plpgsql SET enable_seqscan = on SET enable_bitmapscan = off
SET random_page_cost = 0 SET seq_page_cost = 0 AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE format('ALTER TABLE t SET (orientation = %L)', orientation);
    PERFORM holo.compact('t');
    EXECUTE 'EXPLAIN (FORMAT json) SELECT id FROM t WHERE small = 1' INTO plan;
    scan := plan #>> '{0,Plan,Total Cost}';
    SET LOCAL enable_seqscan = off;
    EXECUTE 'EXPLAIN (FORMAT json) SELECT * FROM t WHERE id < 20 AND flag' INTO plan;
    lookups := plan #>> '{0,Plan,Total Cost}';
END $$;
ANALYZE t;
SELECT r.scan > c.scan, r.lookups < c.lookups, b.scan = c.scan, b.lookups = r.lookups
  FROM pg_temp.costs('row') r, pg_temp.costs('column') c, pg_temp.costs('row,column') b;

-- Rows go to the cold tier, and come back in the table's layout.
\set endpoint 'file://' :folder '/test_layouts'
CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint :'endpoint');
ALTER TABLE t SET (orientation = 'row');
SELECT holo.compact('t');
CALL holo.move_to_cold('t', 'lake');
SELECT holo.compact('t');
SELECT pg_temp.check();
CALL holo.move_to_hot('t');
SELECT pg_temp.check();

-- In rows a table is no larger than on heap, even if it cannot be compressed or is mostly NULL.
\set ECHO none
SELECT format('CREATE TABLE %s USING heap AS SELECT %s FROM generate_series(1, %s) i', name,
              (SELECT string_agg(replace(value, '#', format('hashint8extended(i, %s)', n)) || ' AS c' || n, ', ')
                 FROM generate_series(1, columns) n), rows),
       format('CREATE TABLE %s_rows USING holo WITH (orientation = ''row'') AS TABLE %1$s', name),
       format('SELECT holo.compact(%L)', name || '_rows'),
       format('SELECT %L, pg_table_size(%L) <= pg_table_size(%1$L)', name, name || '_rows')
  FROM (VALUES ('words', 20, '#', 8000),
               ('floats', 40, '(# / 1e18::float8)::float4', 8000),
               ('sparse', 200, 'CASE WHEN # % 16 = 0 THEN # END', 6000),
               ('sparse_text', 100, 'CASE WHEN # % 16 = 0 THEN int8send(#) END', 6000),
               ('long_rows', 4, 'repeat(#::text, 40)', 4000),
               ('documents', 1, 'repeat(#::text, 500)', 1500)) shapes (name, columns, value, rows)
\gexec
