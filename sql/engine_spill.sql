-- What does not fit in holo.max_memory goes through temporary files.
\i sql/engine_helpers.sql
CALL on_both('CREATE TABLE a USING holo AS
    SELECT i, nullif(i % 50000, 7) * 1000003::int8 AS k, nullif(''a'' || i % 45000, ''a9'') AS s,
           CASE WHEN i % 1000 = 0 THEN i * 1e30 WHEN i % 7 > 0 THEN i / 4.0::numeric(2, 1) END AS n,
           CASE WHEN i % 10 > 0 THEN 1 ELSE i END AS skewed
    FROM generate_series(1, 70000) i');
CALL on_both('CREATE TABLE b USING holo AS
    SELECT i, nullif(i + 20000, 20009) * 1000003::int8 AS k, ''a'' || i + 30000 AS s,
           repeat(''x'', CASE WHEN i % 20000 = 0 THEN 100000 ELSE i % 30 END) AS pad,
           CASE WHEN i % 10 > 0 THEN 1 ELSE -i END AS skewed
    FROM generate_series(1, 70000) i');
-- Two segments each, so that threads share the rows.
CALL on_both('CREATE TABLE rest_of_a AS SELECT * FROM a WHERE i > 35000; DELETE FROM a WHERE i > 35000;
              CREATE TABLE rest_of_b AS SELECT * FROM b WHERE i > 35000; DELETE FROM b WHERE i > 35000');
SELECT holo.flush('col.a'), holo.flush('col.b');
CALL on_both('INSERT INTO a TABLE rest_of_a; INSERT INTO b TABLE rest_of_b; ANALYZE a, b');
SELECT holo.flush('col.a'), holo.flush('col.b');

CREATE FUNCTION spills(query text) RETURNS boolean LANGUAGE plpgsql SET search_path = col AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN plan::text LIKE '%"Spilled"%';
END $$;

CREATE TABLE queries (query text);
INSERT INTO queries VALUES
    ('SELECT a.i, a.n, a.s, b.pad FROM a JOIN b USING (k)'),
    ('SELECT a.n, b.i FROM a JOIN b ON a.s = b.s AND a.i % 3 = b.i % 3 AND a.i > b.i'),
    ('SELECT a.i, a.n, b.s FROM a LEFT JOIN b ON a.k = b.k AND b.i % 2 = 0 + a.i % 1'),
    ('SELECT a.s, a.n, b.s FROM a FULL JOIN b USING (k)'),
    ('SELECT s FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND b.s > a.s)'),
    ('SELECT s FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.s = a.s)'),
    ('SELECT i, k IN (SELECT k FROM b UNION ALL SELECT k FROM b) FROM a'),
    ('SELECT i, s NOT IN (SELECT s FROM b) FROM a'),
    -- One key has most rows.
    ('SELECT i FROM a WHERE EXISTS (SELECT FROM b WHERE b.skewed = a.skewed AND b.s <> a.s)'),
    ('SELECT i, skewed::text IN (SELECT skewed::text FROM b) FROM a'),
    ('SELECT c.i, d.s FROM (SELECT i, skewed * (i % 20000 = 1)::int AS skewed FROM a) c
      FULL JOIN b d ON c.skewed = d.skewed AND c.i = d.i + length(d.pad) - 1'),
    ('SELECT k, count(*), sum(n), min(s), max(n), avg(i) FROM a GROUP BY 1'),
    ('SELECT s, i % 2, sum(k) FROM a GROUP BY 1, 2 HAVING min(i) % 3 = 0'),
    ('SELECT DISTINCT pad, s FROM b'),
    ('SELECT s, count(DISTINCT k), sum(DISTINCT i), count(*) FROM a GROUP BY 1'),
    ('SELECT count(DISTINCT s || i), max(s) FROM a'),
    ('SELECT b.s, sum(a.n) FROM a JOIN b USING (k) JOIN a c ON c.s = b.s GROUP BY 1'),
    ('SELECT i, n, a.s, pad FROM a JOIN b USING (i) ORDER BY a.s DESC, n NULLS FIRST, i'),
    ('SELECT a.skewed, b.skewed::text AS t FROM a JOIN b USING (i) ORDER BY 1, 2'),
    ('SELECT i, pad, rank() OVER w, sum(k) OVER w FROM b WINDOW w AS (PARTITION BY i % 100 ORDER BY s)'),
    ('SELECT n, s, lag(i) OVER (PARTITION BY s ORDER BY i) FROM a'),
    ('WITH w AS (SELECT i, k, s, pad FROM b) SELECT * FROM w x JOIN w y ON x.i = y.i + 1');
SET holo.debug_spill = off;
SELECT count(*) FROM queries WHERE spills(query);
SET holo.max_threads = 2;
SET holo.max_memory = '6MB';
SELECT spills(query), same(query) FROM queries;

-- Files count toward temp_file_limit, and none outlives its query.
CREATE VIEW files AS SELECT count(*) FROM pg_ls_tmpdir()
    WHERE name LIKE 'pgsql_tmp' || pg_backend_pid() || '.%';
SET temp_file_limit = '100kB';
SELECT replace(outcome('SELECT max(a.s || b.s) FROM a JOIN b USING (k)', 'col'), '"', '');
RESET temp_file_limit;
SELECT outcome('SELECT max(a.s || b.s), sum(1 / (a.i - b.i - 20000)) FROM a JOIN b USING (k)', 'col');
TABLE files;
BEGIN;
DECLARE rows CURSOR FOR SELECT a.s > '' OR b.s > '' FROM col.a JOIN col.b USING (k);
FETCH rows;
TABLE files;
CLOSE rows;
TABLE files;
DECLARE rows CURSOR FOR SELECT count(*) > 0 FROM col.a GROUP BY s, n;
FETCH rows;
TABLE files;
ROLLBACK;
TABLE files;
