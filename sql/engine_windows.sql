-- Sorts, windows, DISTINCT ON, counted set operations and grouping sets, against heap twins.
\i sql/engine_helpers.sql
SET timezone = 'Europe/Berlin';

CREATE FUNCTION mix(i int, salt int, n int) RETURNS int LANGUAGE sql IMMUTABLE
    RETURN ((hashint8(i * 64::bigint + salt) & 2147483647) % n);
CALL on_both('CREATE TABLE big (
    id int, few smallint, many int, wide bigint, flag bool, ratio float8, small real,
    price numeric(12, 2), mixed numeric, day date, at timestamptz, span interval, city text,
    word text COLLATE "C", code char(4), padded bpchar) USING holo');
INSERT INTO twin.big
    SELECT i, nullif(mix(i, 1, 6), 5), nullif(mix(i, 2, 60) - 20, 7),
           CASE mix(i, 3, 20) WHEN 0 THEN 9223372036854775807 WHEN 1 THEN -9223372036854775808
                WHEN 2 THEN NULL ELSE mix(i, 4, 50) END,
           nullif(mix(i, 5, 3), 2) = 1,
           CASE mix(i, 6, 90) WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL
                WHEN 3 THEN '-0' ELSE mix(i, 7, 80) / 7::float8 END,
           mix(i, 8, 40) / 3.0, nullif(mix(i, 9, 500), 9) / 100.0,
           CASE mix(i, 10, 60) WHEN 0 THEN 1e30 + i WHEN 1 THEN NULL WHEN 2 THEN 1e-40 * i
                WHEN 3 THEN 'NaN' ELSE round(mix(i, 11, 12) / 2.0, 1 + mix(i, 12, 3)) END,
           date '2024-01-20' + nullif(mix(i, 13, 70), 1),
           timestamptz '2024-03-28 00:00 UTC' + mix(i, 14, 300) * interval '30 min',
           nullif(mix(i, 15, 5), 4) * CASE WHEN i % 2 = 0 THEN interval '1 day' ELSE '24 h' END,
           nullif('city ' || mix(i, 16, 9), 'city 5'),
           repeat('слово', mix(i, 17, 6)) || mix(i, 18, 9000), repeat(chr(97 + mix(i, 19, 3)), i % 4),
           'x' || mix(i, 20, 3) || repeat(' ', i % 3)
    FROM generate_series(1, 45000) i;
INSERT INTO col.big SELECT * FROM twin.big WHERE id <= 44000;
DO 'BEGIN PERFORM holo.flush(''col.big''); END';
INSERT INTO col.big SELECT * FROM twin.big WHERE id > 44000;
CALL on_both('CREATE TABLE t USING holo AS SELECT * FROM twin.big WHERE id <= 300');
DO 'BEGIN PERFORM holo.flush(''col.t''); END';

-- Full sorts, large enough to be merged from runs.
SELECT keys, same(format('SELECT big.id FROM big, t WHERE t.id = 1 ORDER BY %s, big.id DESC', keys))
FROM unnest('{big.wide, big.ratio DESC, big.mixed NULLS FIRST, big.word DESC, "big.span, big.code",
              "big.flag DESC NULLS LAST, big.city, big.price"}'::text[]) keys;
SELECT same('SELECT big.id FROM big, t WHERE t.id = 1 ORDER BY big.day, 1 OFFSET 40000 LIMIT 7');

SELECT same($$SELECT id, rank() OVER (ORDER BY round((1 + (id % 3) * ('1e-' || id % 41)::numeric) * (id % 7 - 3), 40 + id % 2)
                                      * ('1e' || (id % 5 - 2) * 230)::numeric) FROM t$$, 'on'),
       same('SELECT id, rank() OVER (ORDER BY price / nullif(many, 0) DESC) FROM big');

-- Partitions of every size, across chunks and threads.
SELECT key, same(format('SELECT count(*), sum(r * id), sum(s * id), sum(m * id), sum(l * id::bigint) FROM (
    SELECT id, dense_rank() OVER (PARTITION BY %1$s ORDER BY many) r, sum(price) OVER w s,
           min(wide::numeric) OVER w m, lag(many, 3) OVER w l
    FROM big WINDOW w AS (PARTITION BY %1$s ORDER BY id ROWS BETWEEN 9 PRECEDING AND 2 FOLLOWING)) q', key))
FROM unnest('{flag, word, id > 0}'::text[]) key;
SELECT same('SELECT id, sum(price) OVER (ORDER BY id ROWS 3000 PRECEDING), count(many) OVER () FROM big');

-- One partition that does not fit in memory.
SET holo.max_memory = '2MB';
SELECT same('SELECT id, word, avg(mixed) OVER (), rank() OVER w, max(word) OVER w, sum(price) OVER (w GROUPS 9 PRECEDING)
             FROM big WINDOW w AS (ORDER BY many)');
SELECT same('SELECT percentile_disc(0.3) WITHIN GROUP (ORDER BY word), mode() WITHIN GROUP (ORDER BY word) FROM big');
RESET holo.max_memory;

-- Rows come in the window's order, and a window with no order keeps its input's.
SELECT same('SELECT id, rank() OVER (PARTITION BY many ORDER BY id) FROM big LIMIT 1000');
SELECT same('SELECT id, row_number() OVER () FROM (SELECT id FROM big ORDER BY day, id) q');
SELECT same('WITH s AS MATERIALIZED (SELECT id FROM big ORDER BY day, id) SELECT id, row_number() OVER () FROM s');

CALL on_both('CREATE TABLE parts USING holo AS SELECT i FROM generate_series(1, 30000) i');
DO 'BEGIN PERFORM holo.flush(''col.parts''); END';
CALL on_both('INSERT INTO parts SELECT generate_series(30001, 60000)');
DO 'BEGIN PERFORM holo.flush(''col.parts''); END';
CALL on_both('INSERT INTO parts VALUES (0)');
SELECT same('SELECT i, row_number() OVER () FROM parts WHERE i % 7 <> 1'), same('SELECT i, lag(i) OVER () FROM parts');

-- Windows among other clauses.
SELECT same('SELECT few, city, sum(sum(price)) OVER (PARTITION BY few), rank() OVER (ORDER BY count(*)) FROM t GROUP BY 1, 2');
SELECT same('SELECT DISTINCT few, count(*) OVER (PARTITION BY few) FROM t');
SELECT same('SELECT * FROM (SELECT id, few, many, rank() OVER (PARTITION BY few ORDER BY price) r FROM t) q WHERE r <= 9 AND many > 0 AND few > 1');
SELECT same('SELECT q.* FROM (SELECT id, few, count(*) OVER (PARTITION BY few) FROM t) q JOIN t USING (id) WHERE t.many = 3');
SELECT same('SELECT q.* FROM (SELECT id, few, count(*) OVER (PARTITION BY few) FROM t) q JOIN t USING (few) WHERE t.id = 3');
SELECT same('SELECT count(id) FROM (SELECT id, rank() OVER (ORDER BY price) FROM t) q');
SELECT same('SELECT sum(id) OVER (), ntile(3) OVER () FROM t WHERE id < 0');

-- An argument fails only where PostgreSQL would compute it.
SELECT same('SELECT id, lead(1000 / (id - 1), 1, 7 / (id / 300)) OVER (ORDER BY id) FROM t');
SELECT same('SELECT id, first_value(10 / (2 - id)) OVER (ORDER BY id) FROM t');
SELECT same('SELECT id, lag(10 / (2 - id)) OVER (ORDER BY id) FROM t');
SELECT same('SELECT id, sum(few) FILTER (WHERE few > 0) OVER (ORDER BY id) FROM t');

SELECT same(format('SELECT id, sum(10 / (200 - id)) OVER (ORDER BY id) FROM t %s', rest))
FROM unnest('{"", LIMIT 199, LIMIT 200, ORDER BY id LIMIT 199, ORDER BY id DESC LIMIT 1}'::text[]) rest;
SELECT same('SELECT id, sum(9 / (id - 1)) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM t');
SELECT same('SELECT id, max(9 / (id % 50)) OVER (PARTITION BY id / 50 ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 30 FOLLOWING) FROM t');
SELECT same('SELECT id, sum(many / few) FILTER (WHERE few > 0) OVER (ORDER BY id) FROM t');
SELECT call, same(format('SELECT id, %s FROM t', call)), same(format('SELECT id, %s FROM t WHERE id < 0', call))
FROM unnest(ARRAY['ntile(0) OVER ()', 'ntile(NULL) OVER ()', 'nth_value(id, 0) OVER ()', 'sum(id) OVER (ROWS -1 PRECEDING)',
                  'sum(id) OVER (ORDER BY id GROUPS BETWEEN 1 PRECEDING AND NULL FOLLOWING)',
                  'sum(id) OVER (ORDER BY ratio RANGE ''NaN'' PRECEDING)',
                  'sum(id) OVER (ORDER BY day RANGE ''-1 day'' PRECEDING)',
                  'sum(id) OVER (ORDER BY nullif(few, few) RANGE -1 PRECEDING)',
                  'sum(id) OVER (ORDER BY id ROWS (SELECT count(*) / 99 FROM t) PRECEDING)']) call;

-- These are left to PostgreSQL, which may never reach the row that fails.
SELECT same('SELECT * FROM (SELECT rank() OVER w r, sum(10 / (200 - id)) OVER w FROM t WINDOW w AS (ORDER BY id)) q WHERE r < 9', 'on');
SELECT same('SELECT sum(10 / (200 - id)) OVER w, sum(id) OVER (w ROWS 1 PRECEDING) FROM t WINDOW w AS (ORDER BY id) LIMIT 3', 'on');
SELECT same('SELECT lag(id) OVER (ORDER BY id ROWS -1 PRECEDING) FROM t', 'on');

-- Parameters.
SET plan_cache_mode = force_generic_plan;
SET holo.enable_vectorized = require;
PREPARE moving(int, interval, float8) AS
    SELECT sum(a), sum(b), sum(c), percentile_disc($3) WITHIN GROUP (ORDER BY a) FROM (
        SELECT sum(id) OVER (ORDER BY id ROWS $1 PRECEDING) a, count(*) OVER (ORDER BY at RANGE $2 PRECEDING) b,
               ntile($1) OVER (ORDER BY id) c FROM col.t) q;
EXECUTE moving(2, '1 day', 0.5);
EXECUTE moving(5, '0', NULL);
EXECUTE moving(-1, '0', 0);
RESET holo.enable_vectorized;
RESET plan_cache_mode;

-- DISTINCT ON, and set operations that count.
SELECT same('SELECT DISTINCT ON (city, few) city, few, id FROM t ORDER BY few DESC, city, price, id');
SELECT same('SELECT DISTINCT ON (many / 2) many / 2 FROM t');
SELECT same('SELECT * FROM (SELECT DISTINCT ON (few) few, many FROM t ORDER BY few, id) q WHERE many > 10');
SELECT same('SELECT few, city FROM t WHERE flag INTERSECT ALL SELECT many % 3, city FROM t');
SELECT same('SELECT few, city FROM t EXCEPT ALL SELECT many % 3, city FROM t EXCEPT ALL SELECT 1, NULL');
SELECT same('SELECT count(*) FROM (SELECT few FROM t EXCEPT ALL SELECT many FROM t) q WHERE few > 1');

SELECT same('SELECT DISTINCT ON (few) 1 / (id - 300) FROM t ORDER BY few, id');

-- The first rows of each partition.
SELECT keys, same(format('SELECT * FROM (SELECT id, rank() OVER (%s) r FROM big) q WHERE r <= 900', keys)),
       same(format('SELECT * FROM (SELECT id, row_number() OVER (%s, id) r FROM big) q WHERE r = 3', keys))
FROM unnest(ARRAY['ORDER BY wide DESC', 'PARTITION BY city, flag ORDER BY ratio DESC NULLS LAST',
                  'PARTITION BY price ORDER BY many NULLS FIRST', 'PARTITION BY few ORDER BY price',
                  'PARTITION BY city || code ORDER BY CASE WHEN flag THEN price ELSE 4 END DESC',
                  'PARTITION BY mixed ORDER BY day', 'PARTITION BY word ORDER BY mixed']) keys;
SELECT same('SELECT * FROM (SELECT id, rank() OVER w r, lead(id, 9) OVER w FROM big WINDOW w AS (ORDER BY id)) q WHERE r < 2');

-- Aggregates that need an order.
SELECT call, same(format('SELECT %s, count(*) FROM (TABLE t) t', call)), same(format('SELECT %s FROM (TABLE t) t WHERE id < 0', call)),
       same(format('SELECT city, many, %s, sum(id), string_agg(city, ''-'') FROM (TABLE big) t GROUP BY 1, 2', call))
FROM unnest(ARRAY['string_agg(word, '', '' ORDER BY day DESC, id)', 'string_agg(DISTINCT code::text, '''')',
                  'string_agg((9 / few)::text, ''/'' ORDER BY 9 / few) FILTER (WHERE few > 0)',
                  'percentile_cont(0.37) WITHIN GROUP (ORDER BY price DESC), percentile_cont(1) WITHIN GROUP (ORDER BY price DESC)',
                  'percentile_disc(0) WITHIN GROUP (ORDER BY word), percentile_disc(0.5) WITHIN GROUP (ORDER BY day)',
                  'percentile_disc(0.9) WITHIN GROUP (ORDER BY price) FILTER (WHERE flag)']) call;
SELECT c, same(format('SELECT few, array_agg(%1$s ORDER BY id), array_agg(%1$s ORDER BY day, id) FILTER (WHERE many > 35)
                       FROM (TABLE t) t GROUP BY 1', c))
FROM unnest('{id, few, wide, flag, ratio, small, mixed, span, city, code}'::text[]) c;
SELECT same('SELECT many, array_agg(DISTINCT city), array_agg(DISTINCT few) FILTER (WHERE flag) FROM (TABLE big) t GROUP BY 1');
SELECT call, same(format('SELECT %s FROM t', call)), same(format('SELECT %s FROM t WHERE id < 0', call)),
       same(format('SELECT few, flag, %s FROM t GROUP BY ROLLUP (1, 2)', call))
FROM unnest(ARRAY['percentile_cont(1.5) WITHIN GROUP (ORDER BY id)', 'percentile_cont(''{0.5, 2}''::float8[]) WITHIN GROUP (ORDER BY id)',
                  'percentile_cont(''{{0.3, NULL}, {1, 0.01}}''::float8[]) WITHIN GROUP (ORDER BY at - day NULLS FIRST)',
                  'percentile_disc(''[0:1]={0.9, 0.1}''::float8[]) WITHIN GROUP (ORDER BY city)',
                  'percentile_disc(''{}''::float8[]) WITHIN GROUP (ORDER BY 7) FILTER (WHERE flag)',
                  'percentile_cont(0.41) WITHIN GROUP (ORDER BY id * interval ''1.7 s'')',
                  'mode() WITHIN GROUP (ORDER BY many DESC), mode() WITHIN GROUP (ORDER BY city)',
                  'string_agg(city, nullif(word, city) ORDER BY id), array_agg(many ORDER BY id)']) call;

-- Grouping sets.
SELECT same('SELECT few, city, grouping(few, city), count(*), avg(price), max(word) FROM big GROUP BY CUBE (few, city)');
SELECT same('SELECT few, city, count(DISTINCT many), count(*) FILTER (WHERE flag) FROM big GROUP BY ROLLUP (few, city)');
SELECT same('SELECT few, count(*), sum(id), avg(id) FROM t WHERE id < 0 GROUP BY GROUPING SETS (few, (), ())');
SELECT same('SELECT few, count(*), count(1), stddev(id) FROM t WHERE id < 0 GROUP BY GROUPING SETS (few, (), ())');
SELECT same('SELECT 1 FROM t GROUP BY GROUPING SETS ((), ())');
SELECT same('SELECT few, grouping(few) FROM t, (SELECT FROM t LIMIT 1) one GROUP BY few');
SELECT same('SELECT a, b, c, ''k''::text, count(*) FROM (SELECT few a, few b, ''k''::text c FROM t) q GROUP BY GROUPING SETS (a, b, c)');
SELECT same('SELECT few + 1, few, sum(few) FROM t GROUP BY GROUPING SETS (few + 1, few)');
SELECT same('SELECT few, t.few + 1, count(*) FROM t JOIN t u USING (few) WHERE u.id < 9 GROUP BY ROLLUP (few)');
SELECT same('SELECT * FROM (SELECT few, city, count(*) FROM t GROUP BY ROLLUP (1, 2)) q WHERE city IS NULL');
SELECT same('SELECT q.* FROM (SELECT few, city, count(*) FROM t GROUP BY CUBE (1, 2)) q JOIN t USING (few) WHERE id = 3');
SELECT same('SELECT few, rank() OVER (PARTITION BY grouping(few) ORDER BY sum(price)) FROM t GROUP BY ROLLUP (few)');

SET search_path = col, public;
EXPLAIN (COSTS OFF)
SELECT rank() OVER (PARTITION BY few ORDER BY sum(id) DESC) FROM t GROUP BY ROLLUP (few, city);
RESET search_path;
