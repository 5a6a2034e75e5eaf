-- Edge values in aggregates and keys, plans that are reused, privileges, and partitions.
\i sql/engine_helpers.sql
CALL on_both('CREATE TABLE e (g int, i int8, f float8, r real, n numeric, c bpchar, v interval) USING holo');
CALL on_both($$INSERT INTO e VALUES
    (1, 9223372036854775807, 'NaN', 'NaN', 'NaN', 'a', '1 day'),
    (1, 9223372036854775807, 'Infinity', 1, 1.5, 'a  ', '24 hours'),
    (1, 9223372036854775807, -'NaN'::float8, 2, 1.50, 'a ', '1 mon'),
    (2, -9223372036854775808, '-0', '-0', 'Infinity', '', '30 days'),
    (2, -9223372036854775808, '-0', '-0', '-Infinity', ' ', '-1 sec'),
    (3, 0, 0, 0, 1e-60, 'b', NULL),
    (3, NULL, NULL, NULL, 1e60, NULL, NULL),
    (4, 1, 1.7e308, 3e38, 0.0, 'b', '2147483647 days'),
    (4, 2, 1.7e308, 3e38, 0.000, 'b', '2147483647 days'),
    (5, 1, 1e200, 16777216, 36028797018963967, 'c', '1 sec'),
    (5, 1, -1e200, 1, 0.00000000000000000000000000000000000001, 'c', '2 sec'),
    (6, NULL, NULL, NULL, NULL, NULL, NULL)$$);
CREATE VIEW edge_queries AS SELECT same(query) AS result, query FROM (VALUES
    ('SELECT g, sum(i), avg(i), min(i), max(i), sum(n), avg(n) FROM e GROUP BY 1'),
    ('SELECT g, sum(f), avg(f), sum(r), avg(r), sum(v), avg(v) FROM e WHERE g NOT IN (4, 5) GROUP BY 1'),
    ('SELECT g, min(f), max(f), min(r), max(r), max(n) FROM e WHERE g <> 4 GROUP BY 1'),
    ('SELECT g, stddev(i), var_pop(i), stddev(f), var_pop(r), stddev_pop(f) FROM e WHERE g < 4 GROUP BY 1'),
    ('SELECT stddev(n::numeric(10, 2)), var_pop(n::numeric(10, 2)) FROM e WHERE g = 1'),
    ('SELECT variance(f) FROM e WHERE g = 5'),
    ('SELECT sum(f) FROM e WHERE g = 4'),
    ('SELECT sum(r) FROM e WHERE g = 4'),
    ('SELECT sum(v) FROM e WHERE g = 4'),
    ('SELECT avg(f) FROM e WHERE g = 5'),
    ('SELECT sum(f), sum(r), sum(n) FROM e WHERE g = 5'),
    ('SELECT count(DISTINCT f), count(DISTINCT r), count(DISTINCT n), count(DISTINCT c), count(DISTINCT v) FROM e'),
    ('SELECT count(*), min(g) FROM e GROUP BY f'),
    ('SELECT count(*), min(g) FROM e GROUP BY n'),
    ('SELECT count(*), min(g) FROM e GROUP BY c'),
    ('SELECT count(*), min(g) FROM e GROUP BY v'),
    ('SELECT f, n FROM e WHERE g = 2 GROUP BY f, n'),
    ('SELECT g FROM e ORDER BY f DESC NULLS LAST, g LIMIT 6'),
    ('SELECT g FROM e ORDER BY n, g LIMIT 6'),
    ('SELECT g FROM e ORDER BY i DESC NULLS LAST, g LIMIT 2'),
    ('SELECT g FROM e ORDER BY v, c, g LIMIT 9')
) queries (query);
CREATE TABLE in_memtable AS TABLE edge_queries;
TABLE in_memtable;
SELECT holo.flush('col.e');
TABLE edge_queries EXCEPT TABLE in_memtable;

CALL on_both('CREATE TABLE t (id int PRIMARY KEY, k int, s text, secret int) USING holo');
CALL on_both('INSERT INTO t SELECT i, i % 10, ''s'' || i % 7, i % 100 FROM generate_series(1, 30000) i');
SELECT holo.flush('col.t');
CALL on_both('INSERT INTO t SELECT i, i % 10, ''s'' || i % 7, i % 100 FROM generate_series(30001, 60000) i');
SELECT holo.flush('col.t');
CALL on_both('INSERT INTO t VALUES (60001, NULL, NULL, 1)');
CALL on_both('ANALYZE t');
SET search_path = col, public;

-- Columns that depend on a key.
SELECT same('SELECT id, s, k, count(*) FROM t GROUP BY id');

-- The plans, and what EXPLAIN ANALYZE counts.
EXPLAIN (COSTS OFF) SELECT s, count(*) FROM t WHERE k > 3 GROUP BY s HAVING sum(k) > 0 ORDER BY 2 DESC LIMIT 3;
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE s = 's1' ORDER BY k NULLS FIRST LIMIT 3;
EXPLAIN (COSTS OFF) SELECT id + 1 FROM t WHERE k = 3 AND random() < 2;
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE id = 5;
CREATE FUNCTION analyzed(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN jsonb_path_query_first(plan, 'strict $.** ? (exists (@.Operators))');
END $$;
SELECT node -> 'Segments Read', node -> 'Segments Skipped', node -> 'Vectors Skipped',
       node -> 'Memtable Rows', (node ->> 'Threads')::int >= 1,
       jsonb_path_query_array(node, '$.Operators[*].Operator'),
       jsonb_path_query_array(node, '$.Operators[*].Rows'),
       jsonb_path_exists(node, '$.Operators[0].Time ? (@ > 0)')
FROM analyzed('SELECT k, count(*) FROM t WHERE id > 40000 GROUP BY k HAVING count(*) > 1') node;

-- Parameters, in custom and generic plans, and rescans.
PREPARE counts (int, text, int) AS
    SELECT k, count(*) FROM t WHERE k >= $1 AND s = $2 GROUP BY k ORDER BY k LIMIT $3;
SET holo.enable_vectorized = require;
EXECUTE counts(7, 's1', 2);
SET plan_cache_mode = force_generic_plan;
EXECUTE counts(7, 's1', 2);
EXECUTE counts(8, 's2', NULL);
EXECUTE counts(NULL, 's2', 5);
RESET plan_cache_mode;
RESET holo.enable_vectorized;
SELECT same('SELECT x, (SELECT sum(id) FROM t WHERE k = x), (SELECT s FROM t WHERE k < x ORDER BY s DESC LIMIT 1) FROM generate_series(0, 11) x', 'on');
SELECT same('SELECT x, top.* FROM generate_series(0, 3) x, LATERAL (SELECT k, count(*) + x FROM t GROUP BY k ORDER BY k LIMIT x) top', 'on');
SELECT same('SELECT count(*) FROM t WHERE k = (SELECT max(k) FROM t)');
SELECT same('SELECT count(*) FROM t WHERE now() > ''2000-01-01'' AND current_date < ''1999-01-01''');

-- A condition with no columns guards the others, and a subquery runs only if a row reaches it.
SELECT same('SELECT count(*) FROM t WHERE (SELECT false) AND k + 0 = (SELECT k FROM t)');
SELECT same('SELECT count(*) FROM e WHERE current_setting(''no.such'') = ''x'' AND g < 0');
SELECT same('SELECT k FROM t GROUP BY k HAVING count(*) > 99999 AND count(*) > (SELECT k FROM t)');

-- An error waits for its row, in the first segment and in those that threads filter ahead.
SELECT 10 / (id - 3) FROM t LIMIT 2;
SELECT 10 / (id - 3) FROM t LIMIT 3;
SELECT id FROM t WHERE 1 / (id - 40003) = -1 LIMIT 1;
SELECT id FROM t WHERE 1 / (id - 40003) = -1 LIMIT 2;
BEGIN;
DECLARE walk SCROLL CURSOR FOR SELECT id, k * 2 FROM t WHERE secret = 0;
FETCH 2 FROM walk;
MOVE 400 IN walk;
FETCH BACKWARD 2 FROM walk;
MOVE FORWARD ALL IN walk;
FETCH PRIOR FROM walk;
FETCH FIRST FROM walk;
FETCH PRIOR FROM walk;
FETCH NEXT FROM walk;
DECLARE top CURSOR FOR SELECT id FROM t ORDER BY secret, id LIMIT 3;
FETCH 2 FROM top;
FETCH PRIOR FROM top;
FETCH ALL FROM top;
DECLARE target CURSOR FOR SELECT id + 1 FROM t WHERE secret = 7;
FETCH 2 FROM target;
UPDATE t SET s = 'current' WHERE CURRENT OF target RETURNING id;
ROLLBACK;

-- A table cannot change under an open cursor.
BEGIN;
DECLARE total CURSOR FOR SELECT count(*) FROM t;
TRUNCATE t;
ROLLBACK;

-- A costly output is computed only for the rows that are returned.
SELECT same('SELECT id, to_tsquery(CASE WHEN id > 5 THEN ''a b'' ELSE s END) FROM t ORDER BY id + 0 LIMIT 2', 'on');
EXPLAIN (COSTS OFF) SELECT (SELECT count(*) FROM t WHERE k = (pair).f1) IS NULL
FROM (SELECT ROW(x, x) AS pair FROM generate_series(1, 2) x OFFSET 0) pairs \g /dev/null

-- A plan that would run for hours stops when it is told to.
SET statement_timeout = '500ms';
SELECT max((SELECT count(DISTINCT id) FROM t WHERE k <> x)) FROM generate_series(1, 1000000) x;
RESET statement_timeout;

-- Privileges and row-level security. Hidden rows reach no function that could fail on them.
CREATE ROLE regress_holo_reader;
GRANT USAGE ON SCHEMA col, twin TO regress_holo_reader;
CALL on_both('GRANT SELECT (id, k, s) ON t TO regress_holo_reader');
CALL on_both('ALTER TABLE t ENABLE ROW LEVEL SECURITY');
CALL on_both('CREATE POLICY visible ON t USING (length(s || secret || s) > 0 AND k <> 0)');
CALL on_both('CREATE VIEW odd WITH (security_barrier) AS SELECT id, k FROM t WHERE k % 2 = 1');
CALL on_both('GRANT SELECT ON odd TO regress_holo_reader');
REVOKE EXECUTE ON FUNCTION max(int) FROM PUBLIC;
SET ROLE regress_holo_reader;
SELECT same('SELECT count(*) FROM t WHERE 10 / k > 1', 'on');
SELECT same('SELECT id FROM t WHERE 10 / k > 5', 'on');
SELECT same('SELECT count(*) FROM odd WHERE 10 / k > 1', 'on');
SELECT same('SELECT sum(secret) FROM t', 'on');
SELECT same('SELECT s, max(k) FROM t GROUP BY s', 'on');
BEGIN;
DECLARE denied CURSOR FOR SELECT max(k) FROM t GROUP BY s;
ROLLBACK;
RESET ROLE;
DROP OWNED BY regress_holo_reader;
DROP ROLE regress_holo_reader;

-- Partitions, with columns in different orders, take the same path.
CALL on_both('CREATE TABLE p (day int, gone int, x int, s text) PARTITION BY RANGE (day)');
CALL on_both('ALTER TABLE p DROP gone');
CALL on_both('CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10) USING holo');
CALL on_both('CREATE TABLE p2 (s text, x int, day int) USING holo');
CALL on_both('ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (10) TO (20)');
CALL on_both('CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (20) TO (30) PARTITION BY HASH (x)');
CALL on_both('CREATE TABLE p3a PARTITION OF p3 FOR VALUES WITH (MODULUS 1, REMAINDER 0) USING holo');
CALL on_both('INSERT INTO p SELECT i % 30, i, ''s'' || i % 11 FROM generate_series(1, 9000) i');
SELECT holo.flush('p');
CALL on_both('INSERT INTO p VALUES (15, -1, ''new'')');
EXPLAIN (COSTS OFF) SELECT s, sum(x) FROM p WHERE day >= 10 GROUP BY s;
SELECT same('SELECT s, day, sum(x) FROM p GROUP BY 1, 2');
SELECT same('SELECT count(DISTINCT s) FROM p WHERE day = 15');
SELECT same('SELECT count(*) FROM p WHERE day = 99');
SELECT same('SELECT * FROM p WHERE day > 5 ORDER BY x LIMIT 9');
SELECT same('SELECT x + 1, s FROM p WHERE s LIKE ''%1%''');
SELECT same('SELECT p, tableoid::regclass::text FROM p', 'on');
-- Each partition's scan gives its memory back before the next one starts.
DO $$ BEGIN FOR day IN 30..69 LOOP
    CALL on_both(format('CREATE TABLE p%s PARTITION OF p FOR VALUES FROM (%1$s) TO (%1$s + 1) USING holo', day));
END LOOP; END $$;
CALL on_both('INSERT INTO p SELECT 30 + i % 40, i, ''s'' || i FROM generate_series(1, 100000) i');
SET holo.max_memory = '8MB';
SELECT same('SELECT * FROM p');
RESET holo.max_memory;
CALL on_both('CREATE TABLE p4 PARTITION OF p DEFAULT');
CALL on_both('INSERT INTO p VALUES (99, 1, ''heap'')');
SELECT same('SELECT s, sum(x) FROM p GROUP BY 1', 'on');
