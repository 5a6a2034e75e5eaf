-- Kinds of fault that other column stores have shipped.
CREATE TABLE t AS SELECT x, x % 30 AS a, x % 3 AS b FROM generate_series(1, 600) x;
CALL compact();

-- Groups by columns that are not selected, clauses within aggregates, and rescans
SELECT count(*) FROM (SELECT FROM t GROUP BY a, b) groups;
SELECT count(*) FILTER (WHERE x > 590), count(DISTINCT a) FILTER (WHERE x > 590), count(DISTINCT a),
       array_agg(x ORDER BY x DESC) FILTER (WHERE x > 597) FROM t;
SELECT (SELECT count(*) FROM t WHERE x > -n) FROM generate_series(1, 4) n;
-- Deletes that must not take whole segments
DELETE FROM t WHERE b <> ANY (NULL::int[]);
DELETE FROM t WHERE b <> ANY ('{NULL}');
DELETE FROM t WHERE b <> 2;
SELECT b, count(*) FROM t GROUP BY b;

-- A column that is all NULL is not absent, and one that is absent keeps its default.
ALTER TABLE t ADD nine int DEFAULT 9;
UPDATE t SET nine = NULL;
CALL compact();
ALTER TABLE t ADD five int DEFAULT 5;
SELECT count(nine), sum(five) FROM t;

VACUUM FULL t;
SELECT count(nine), sum(five) FROM t;
CREATE TABLE edges (small int2, middle int4, big int8, s text COLLATE "en-x-icu", c char(4));
INSERT INTO edges VALUES (-32768, -2147483648, -9223372036854775808, '5%', 'a'),
                         (32767, 2147483647, 9223372036854775807, '5\x', 'a%');
INSERT INTO edges SELECT i * 7, i * 70, i * 700, 'B', 'b' FROM generate_series(1, 3000) i;

-- Skipping by bounds and hashes agrees across integer types, and patterns keep their escapes.
SELECT count(*) FILTER (WHERE small = -32768), count(*) FILTER (WHERE big = 9223372036854775807) FROM edges;
SELECT format('SELECT count(*) FROM edges WHERE %s = %s', name, value)
FROM unnest('{small, middle, big}'::text[]) name,
     unnest('{-32768, 32767, -2147483648, 2147483647, -9223372036854775808, 9223372036854775807,
              700::int2, 700::int4, 700::int8}'::text[]) value \gexec
SELECT s FROM edges WHERE s LIKE '5\%';
SELECT count(*) FROM edges WHERE c LIKE 'a' OR c LIKE 'a\%__' OR c = 'b  ' AND s > 'a';
CREATE TABLE keys (k int PRIMARY KEY);
COPY keys FROM PROGRAM 'seq 50000';

-- Loads respect keys, and parallel scans give each row once.
COPY keys FROM PROGRAM 'seq 50000'; -- fails
CALL compact();
COPY keys FROM PROGRAM 'seq 50000'; -- fails
INSERT INTO keys SELECT generate_series(50001, 60000);
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT format('SET max_parallel_workers_per_gather = %s; SET holo.max_threads = %1$s;
               SET holo.enable_vectorized = %s; SELECT sum(k) FROM keys', workers, engine)
FROM unnest('{0, 1, 4}'::int[]) workers, unnest('{off, on}'::text[]) engine \gexec
DROP TABLE keys;

-- One batch over five partitions that are clustered by another column, and whose columns differ in order
CREATE TABLE p (k int PRIMARY KEY, n int, hits int DEFAULT 0) PARTITION BY HASH (k);
CREATE TABLE p4 (hits int DEFAULT 0, n int, k int NOT NULL);
ALTER TABLE p ATTACH PARTITION p4 FOR VALUES WITH (MODULUS 5, REMAINDER 4);
SELECT format('CREATE TABLE p%s PARTITION OF p FOR VALUES WITH (MODULUS 5, REMAINDER %1$s)', i)
FROM generate_series(0, 3) i \gexec
CALL on_holo('ALTER TABLE p SET (clustering_key = ''n desc'')');
COPY p (k, n) FROM PROGRAM 'seq 12000 | sed -E "s/.*(.)/&\t\1/"';
CALL compact();

INSERT INTO p SELECT generate_series(1, 12000) ON CONFLICT (k) DO UPDATE SET hits = p.hits + 1;
SELECT count(*), count(DISTINCT k), sum(hits), sum(n) FROM p;
SELECT * FROM p ORDER BY n DESC, k LIMIT 3;
TABLE trees_are_whole;
