-- NULLs, branches, rows that must not raise errors, and what PostgreSQL computes for the engine.
\set ECHO none
\i sql/expr_twins.sql
\set ECHO all
CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad');
CREATE TYPE pair AS (x int, y text);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE twin (id int, p bool, q bool, a int, b int, t text, u text, n numeric, f float8,
                   e mood, list int[], j jsonb, r pair, o positive);
INSERT INTO twin
SELECT id, pick(NULL, true, false), pick(NULL, true, false), pick(NULL, 0, any_from(-3, 3), id),
       pick(NULL, 0, 1, 2), pick(NULL, '', '7', 'x', any_from(0, 50)::text), pick(NULL, 'x', 'y'),
       pick(NULL, 1, 1.0, 1.00, 1e30), pick(NULL, 0, '-0', 'NaN', 1::float8),
       pick(NULL, 'sad', 'glad'::mood), pick(NULL, '{}', '{1,NULL}', '{0,2}')::int[],
       pick(NULL, '{}', '{"k": 1}', '{"k": "v"}'::jsonb),
       pick(NULL, (NULL, NULL)::pair, (1, NULL)::pair, (2, 'b')::pair), pick(NULL, 1, 2)
FROM generate_series(1, 600) id;
CALL make_holo();

SELECT * FROM compare($$
    «p¦NOT p¦p AND q¦p OR q¦NOT (p AND (q OR a > b))¦p = q¦p < q¦(a > 0) = (b > 0)¦p OR NULL»
    «p¦a > b» IS «TRUE¦NOT TRUE¦FALSE¦NOT FALSE¦UNKNOWN¦NOT UNKNOWN»
    «a¦t¦a + b¦lower(t)¦list» IS «NULL¦NOT NULL»
    «a¦n¦f¦t» IS «¦NOT» DISTINCT FROM «'1'¦NULL»
    «a IS DISTINCT FROM b¦nullif(a, b)¦nullif(t, u)¦nullif(t, '')¦nullif(n, 1)¦nullif(a, 1.0)»
    coalesce(«a, b, -1¦t, u¦t, 'none'¦p, q¦n, a¦list, '{9}'¦nullif(t, ''), upper(u), '?'»)
    CASE WHEN p THEN «a¦1¦NULL» WHEN q THEN «b¦2» «¦ELSE 0» END
    CASE WHEN p THEN «t¦'yes'¦t || u» «¦ELSE ''¦ELSE u¦WHEN q THEN 'q' ELSE upper(t)» END
    CASE «a¦a + b» WHEN 0 THEN 'none' WHEN b THEN CASE u WHEN 'x' THEN t END WHEN NULL THEN '?' END
    «CASE t WHEN '' THEN 0 WHEN '7' THEN 1.5 ELSE n END¦length(CASE WHEN p THEN t ELSE 'abc' END)»
    «e = 'sad'¦e IN ('ok', 'glad')¦o + 1¦greatest(a, b, NULL)¦least(n, 1.000)¦greatest(f, 0)»
$$, :each_simd);

-- NOT IN is never true of a set with a NULL, and ALL is true of an empty one, even for NULL.
SELECT * FROM compare($$
    «a¦t¦n» «= ANY¦<> ALL¦<> ANY¦= ALL¦> ALL¦<= ANY» («'{}'¦'{1,7}'¦'{1,NULL}'¦'{NULL}'¦NULL»)
    a «= ANY¦<> ALL» (string_to_array(repeat('1,2,', 200) || '600,70000', ',')::int[])
$$);

-- Only rows that reach an expression can make it fail.
SELECT * FROM compare($$
    «10 / a¦t::int¦10 / length(t)¦a <> 0 AND 10 / a > 2¦a = 0 OR 10 / a > 2¦p AND 10 / a > 2»
    «10 / a > 2 OR id > 0¦10 / a > 2 AND id < 0¦10 / a = ANY ('{}')¦coalesce(b, 10 / a)»
    CASE WHEN «a <> 0 THEN 10 / a¦t ~ '^\d+$' THEN t::int¦t <> '' THEN 10 / length(t)» END
    CASE WHEN a > «500¦5000» THEN current_setting('holo.simd')::int END
    CASE WHEN a > 5000 THEN current_setting('no.such_setting') END
$$);

SET holo.enable_vectorized = on;
SELECT * FROM compare($$
    «j ->> 'k'¦(j ->> 'k')::int¦j ? 'k'¦to_jsonb(t)¦e > 'ok'¦e::text¦greatest(e, 'ok')¦t::bool»
    «list[b]¦list[1:b]¦a = ANY (list)¦cardinality(list)¦ARRAY[a, b, 1]¦list::text[]¦list || a»
    «(r).y¦r IS NULL¦r IS NOT NULL¦ROW(a, t)¦(a, t) > (b, u)¦num_nulls(a, t)¦to_hex(a)¦a::positive»
    «concat(p)¦concat(p::int)¦pg_typeof(a::int8)¦format('%L', t)¦nullif(list, '{}')¦ln(n)»
    CASE WHEN a > «500¦5000» THEN (SELECT x FROM generate_series(1, 2) x) ELSE (SELECT 5) END
$$);

-- Subqueries and stable functions outside conditions wait for a row, and then run once.
CREATE FUNCTION fails() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RAISE ''ran''; END';
CREATE SEQUENCE counter;
SELECT a, (SELECT a FROM twin), (SELECT nextval('counter')) FROM subject WHERE a % 2 = 2;
SELECT sum(a * fails()), count(*) FILTER (WHERE a > fails()) FROM subject WHERE a % 2 = 2;
SELECT sum(a * fails()) FROM subject;
SELECT sum(id * (SELECT nextval('counter'))) FROM subject;
SELECT sum(id + (SELECT max(id) FROM subject)), max(u || (SELECT min(u) FROM subject)) FROM subject;

-- Nesting up to the engine's limit, and past it.
SELECT difference(repeat('CASE WHEN id % 97 = a THEN u ELSE ', depth) || 't' || repeat(' END', depth), '{avx512}') IS NULL,
       difference(repeat('nullif(', depth) || 'a' || repeat(' + b, id)', depth), '{avx512}') IS NULL
FROM unnest('{95,190,300}'::int[]) depth;

-- Deleted rows raise nothing either, though their values stay in the dictionary.
DELETE FROM subject WHERE a = 0 OR t !~ '^\d+$';
DELETE FROM twin WHERE a = 0 OR t !~ '^\d+$';
SET holo.enable_vectorized = require;
SELECT rows_of('SELECT sum(t::int / a) FROM subject') = rows_of('SELECT sum(t::int / a) FROM twin'),
       (SELECT sum(t::int / a) IS NOT NULL FROM twin);

-- Parameters and stable calls are read afresh for each execution.
PREPARE counted(int, text, int[]) AS
SELECT (SELECT count(*) FROM subject WHERE id > $1 AND u LIKE $2 AND b = ANY ($3)
                                       AND id < current_setting('my.bound')::int) =
       (SELECT count(*) FROM twin WHERE id > $1 AND u LIKE $2 AND b = ANY ($3)
                                    AND id < current_setting('my.bound')::int);
SET my.bound = 600;
EXECUTE counted(0, 'x%', '{0,1}');
SET my.bound = 300;
EXECUTE counted(100, '_', '{2}');
EXECUTE counted(NULL, NULL, NULL);

-- A kernel does not stand in for a function that the user may not call.
CREATE ROLE regress_expr_reader;
GRANT SELECT ON subject TO regress_expr_reader;
BEGIN;
REVOKE EXECUTE ON FUNCTION lower(text), int4eq FROM PUBLIC;
SET ROLE regress_expr_reader;
SELECT rows_of('SELECT count(lower(t)) FROM subject');
SELECT rows_of('SELECT count(*) FROM subject WHERE a IN (1, 2)');
ROLLBACK;

-- The right that counts is that of whoever opens a cursor, and not of whoever fetches from it.
BEGIN;
SET LOCAL holo.enable_vectorized = on;
REVOKE EXECUTE ON FUNCTION to_hex(int), pg_backend_pid FROM PUBLIC;
DECLARE c CURSOR FOR SELECT id FROM subject WHERE to_hex(id) LIKE 'a%' AND id < pg_backend_pid() + 500
                     ORDER BY id LIMIT least(pg_backend_pid(), 1);
SET ROLE regress_expr_reader;
FETCH c;
ROLLBACK;
DROP OWNED BY regress_expr_reader;
DROP ROLE regress_expr_reader;
