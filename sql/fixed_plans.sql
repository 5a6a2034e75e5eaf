-- Which statements get a fixed plan, and whether the probe follows a B-tree that changes under it.
\i sql/storage_twins.sql
CREATE TABLE t (a int, b text, n int, s text UNIQUE, PRIMARY KEY (a, b)) USING holo;
INSERT INTO t SELECT i / 4, i % 4, i, 's' || i FROM generate_series(0, 3999) i;
ANALYZE t;
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE b = '1' AND 2 = a;
EXPLAIN (COSTS OFF) SELECT n + 1 FROM t WHERE s IN ('s1', 's2') AND n > 0;
EXPLAIN (COSTS OFF) SELECT n FROM t WHERE a = 1 AND b < '3' ORDER BY b DESC LIMIT 2;
EXPLAIN (COSTS OFF, VERBOSE) SELECT n FROM t WHERE a = ANY ('{1,2}') OFFSET 1 FOR UPDATE;
EXPLAIN (COSTS OFF, VERBOSE) UPDATE t SET n = n + 1 WHERE s = 's1' RETURNING a;
EXPLAIN (COSTS OFF) SELECT n FROM t WHERE (a, b) IN ((1, '1'), (2, '2'));
EXPLAIN (COSTS OFF) DELETE FROM t WHERE a = 1;
EXPLAIN (COSTS OFF, VERBOSE) INSERT INTO t VALUES (1, 'x');
EXPLAIN (COSTS OFF) INSERT INTO t VALUES (1, 'x') RETURNING n;

CREATE FUNCTION pg_temp.is_fixed(statement text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (VERBOSE, FORMAT JSON) ' || statement INTO plan;
    RETURN plan::text ~ 'HoloLookup|HoloValues|HoloInsert';
END $$;
CREATE TABLE h (LIKE t INCLUDING ALL) USING heap;
CREATE TABLE coarse USING holo AS SELECT i % 2 AS a, i AS b, i AS n FROM generate_series(1, 4000) i;
ALTER TABLE coarse ADD PRIMARY KEY (a, b);
CREATE UNIQUE INDEX ON coarse (n) WHERE n > 5;
CREATE TABLE p (id bigint PRIMARY KEY, n int) PARTITION BY HASH (id);
CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0) USING holo;
CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1) USING holo;
ANALYZE coarse;
EXPLAIN (COSTS OFF, VERBOSE) SELECT n FROM p WHERE id = ANY ('{1,2,3,4}');
PREPARE generic (int2[], text) AS SELECT * FROM t WHERE a = ANY ($1) AND b = $2;
PREPARE routed (int) AS UPDATE p SET n = 0 WHERE id = $1;
SELECT pg_temp.is_fixed(statement), statement FROM (VALUES
    ($$INSERT INTO t VALUES (1, 'x') ON CONFLICT (a, b) DO UPDATE SET n = excluded.n WHERE t.n < excluded.n$$),
    ($$SELECT * FROM coarse WHERE a = 1 ORDER BY b LIMIT 5$$),
    ($$SELECT * FROM p WHERE id = 1$$),
    ($$INSERT INTO p VALUES (1)$$),
    ($$DECLARE c NO SCROLL CURSOR FOR SELECT * FROM t WHERE a = 1$$),
    ($$DECLARE c CURSOR FOR SELECT * FROM t WHERE a = 1$$),
    ($$SELECT * FROM coarse WHERE a = 1$$),
    ($$SELECT * FROM coarse WHERE a = 1 AND n % 999 = 0 LIMIT 5$$),
    ($$SELECT * FROM coarse WHERE n = 1$$),
    ($$SELECT * FROM p WHERE id IN (1, 2, 3) ORDER BY id$$),
    ($$SELECT * FROM h WHERE a = 1$$),
    ($$SELECT * FROM t WHERE b = '1'$$),
    ($$SELECT * FROM t WHERE a = 1 ORDER BY n$$),
    ($$SELECT * FROM t WHERE a = (random() * 9)::int$$),
    ($$SELECT count(*) FROM t WHERE a = 1$$),
    ($$INSERT INTO t VALUES (1, 'x'), (2, 'x')$$)) statements (statement);

-- Left to itself, the plan cache settles on a generic plan, or on custom ones that know the partition.
SELECT bool_and(pg_temp.is_fixed($$EXECUTE generic('{1,2}', '1')$$) AND pg_temp.is_fixed('EXECUTE routed(1)'))
    FROM generate_series(1, 8);
SELECT name, generic_plans, custom_plans FROM pg_prepared_statements ORDER BY name;
SET holo.enable_fixed_plans = off;
SELECT pg_temp.is_fixed('SELECT * FROM t WHERE a = 1');
RESET holo.enable_fixed_plans;
DROP TABLE t, h, coarse, p;

-- The same keys are looked up in each round, by a backend that keeps its copies of inner pages.
-- With its wide entries the index has three levels.
CREATE TABLE t (id bigint, name text COLLATE "C", pad text, n int, UNIQUE (id, pad), UNIQUE (name)) USING holo;
CREATE TABLE h (LIKE t INCLUDING ALL) USING heap;
CREATE FUNCTION pg_temp.add(first int, last int, step int) RETURNS text LANGUAGE sql AS $$
    SELECT pg_temp.twins(format($i$INSERT INTO @ SELECT i / 2, repeat('n', 200) || i, repeat('p', 200) || i, 0
        FROM generate_series(%s, %s, %s) i ON CONFLICT DO NOTHING$i$, first, last, step)) $$;
SELECT array_agg(i) AS ids, array_agg(repeat('n', 200) || 2 * i) AS names FROM generate_series(-1, 3001) i \gset
\set ECHO none
CREATE FUNCTION pg_temp.outcomes(name text, ids int[] DEFAULT :'ids', names text[] DEFAULT :'names')
    RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    statement text;
    found_row record;
    rows int := 0;
    digest bigint := 0;
BEGIN
    FOREACH statement IN ARRAY ARRAY[
        'SELECT id, n, pad FROM %s WHERE id = ANY ($1) ORDER BY id, pad',
        'SELECT id, n, pad FROM %s WHERE id = ANY ($1) ORDER BY id DESC, pad DESC',
        'SELECT id, n, name FROM %s WHERE name = ANY ($2) ORDER BY name']
    LOOP
        FOR found_row IN EXECUTE format(statement || ' LIMIT 99999', name) USING ids, names LOOP
            rows := rows + 1;
            digest := hashtextextended(found_row::text, digest);
        END LOOP;
    END LOOP;
    RETURN rows || ' rows ' || digest;
END $$;
\set ECHO all
CREATE VIEW lookups AS SELECT holo = heap, split_part(holo, ' ', 1)
    FROM pg_temp.outcomes('t') holo, pg_temp.outcomes('h') heap;
SELECT pg_temp.is_fixed($$SELECT * FROM t WHERE id = ANY ('{1}') ORDER BY id DESC, pad DESC LIMIT 99999$$);
TABLE lookups;
SELECT pg_temp.add(1, 20, 1);
TABLE lookups;
SELECT pg_temp.add(1, 6000, 3);
TABLE lookups;
SELECT pg_temp.add(1, 6000, 1);
TABLE lookups;
SELECT pg_temp.twins('DELETE FROM @ WHERE id BETWEEN 100 AND 2500');
VACUUM (INDEX_CLEANUP on) t;
TABLE lookups;
VACUUM (INDEX_CLEANUP on) t;
SELECT pg_temp.add(-3000, 400, 1);
SELECT holo.flush('t');
TABLE lookups;
