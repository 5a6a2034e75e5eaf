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

-- Partitions of every size, across chunks and threads.
SELECT key, same(format('SELECT count(*), sum(r * id), sum(s * id), sum(m * id), sum(l * id::bigint) FROM (
    SELECT id, dense_rank() OVER (PARTITION BY %1$s ORDER BY many) r, sum(price) OVER w s,
           min(wide::numeric) OVER w m, lag(many, 3) OVER w l
    FROM big WINDOW w AS (PARTITION BY %1$s ORDER BY id ROWS BETWEEN 9 PRECEDING AND 2 FOLLOWING)) q', key))
FROM unnest('{flag, word, id > 0}'::text[]) key;
SELECT same('SELECT id, sum(price) OVER (ORDER BY id ROWS 3000 PRECEDING), count(many) OVER () FROM big');

-- Rows come in the window's order, and a window with no order keeps its input's.
SELECT same('SELECT id, rank() OVER (PARTITION BY many ORDER BY id) FROM big LIMIT 1000');
SELECT same('SELECT id, row_number() OVER () FROM (SELECT id FROM big ORDER BY day, id) q');
SELECT same('WITH s AS MATERIALIZED (SELECT id FROM big ORDER BY day, id) SELECT id, row_number() OVER () FROM s');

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

-- These are left to PostgreSQL.
SELECT same('SELECT * FROM (SELECT id, sum(10 / (200 - id)) OVER (ORDER BY id) FROM t) q LIMIT 3', 'on');
SELECT call, same(format('SELECT id, %s FROM t', call), 'on')
FROM unnest(ARRAY['ntile(0) OVER ()', 'nth_value(id, 0) OVER ()', 'sum(id) OVER (ROWS -1 PRECEDING)',
                  'sum(id) OVER (ORDER BY id GROUPS NULL PRECEDING)',
                  'lag(id) OVER (ORDER BY id ROWS -1 PRECEDING)',
                  'sum(id) OVER (ORDER BY ratio RANGE ''NaN'' PRECEDING)',
                  'sum(id) OVER (ORDER BY day RANGE ''-1 day'' PRECEDING)',
                  'sum(id) OVER (ORDER BY few RANGE CURRENT ROW EXCLUDE TIES)',
                  'sum(9 / (id - 1)) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING)']) call;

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
SELECT same('SELECT percentile_cont(1.5) WITHIN GROUP (ORDER BY id) FROM (TABLE t) t', 'on');
SELECT same('SELECT few, string_agg(city, word ORDER BY id) FROM (TABLE t) t GROUP BY 1', 'on');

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

-- Random queries. A function that tells peers apart gets an order with no ties.
CREATE FUNCTION one_of(VARIADIC choices text[]) RETURNS text LANGUAGE sql
    RETURN choices[1 + floor(random() * cardinality(choices))::int];

CREATE FUNCTION any_column() RETURNS text LANGUAGE sql
    RETURN one_of('few', 'many', 'wide', 'flag', 'ratio', 'small', 'price', 'mixed', 'day', 'at',
                  'span', 'city', 'word', 'code', 'padded');

CREATE FUNCTION exact_aggregate() RETURNS text LANGUAGE sql
    RETURN one_of('count(*)', format('count(%s)', any_column()), 'bool_and(flag)', 'sum(span)',
                  format('%s(%s)', one_of('sum', 'avg'), one_of('few', 'many', 'wide', 'price', 'mixed')),
                  format('%s(%s)', one_of('min', 'max'), one_of('many', 'price', 'day', 'city', 'word')),
                  format('%s(%s)', one_of('var_pop', 'stddev'), one_of('many', 'price')))
           || one_of('', '', ' FILTER (WHERE flag)');

CREATE FUNCTION random_frame(unit text, offsets text[]) RETURNS text LANGUAGE sql
    RETURN format('%s BETWEEN %s', unit, format(one_of(
        'UNBOUNDED PRECEDING AND %s PRECEDING', 'UNBOUNDED PRECEDING AND CURRENT ROW',
        'UNBOUNDED PRECEDING AND %s FOLLOWING', 'UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING',
        '%s PRECEDING AND %s PRECEDING', '%s PRECEDING AND CURRENT ROW',
        '%s PRECEDING AND %s FOLLOWING', '%s PRECEDING AND UNBOUNDED FOLLOWING',
        'CURRENT ROW AND CURRENT ROW', 'CURRENT ROW AND %s FOLLOWING',
        'CURRENT ROW AND UNBOUNDED FOLLOWING', '%s FOLLOWING AND %s FOLLOWING',
        '%s FOLLOWING AND UNBOUNDED FOLLOWING'), one_of(VARIADIC offsets), one_of(VARIADIC offsets)));

CREATE FUNCTION random_window() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    partition text := one_of('', 'PARTITION BY ' || any_column(), 'PARTITION BY flag, few');
    direction text := one_of('', ' DESC') || one_of('', ' NULLS FIRST', ' NULLS LAST');
    counts text[] := '{0, 1, 2, 7, 1000}';
    key text := one_of('few', 'many', 'wide', 'ratio', 'small', 'price', 'mixed', 'day', 'at');
BEGIN
    RETURN CASE floor(random() * 4)
        WHEN 0 THEN format('%s OVER (%s ORDER BY %s %s)',
            one_of(exact_aggregate(), 'rank()', 'dense_rank()', 'percent_rank()', 'cume_dist()'),
            partition, any_column() || direction, random_frame('GROUPS', counts))
        WHEN 1 THEN format('%s OVER (%s ORDER BY %s %s)', exact_aggregate(), partition, key || direction,
            random_frame('RANGE', CASE WHEN key IN ('day', 'at') THEN '{''0'', ''5 h'', ''1 day'', ''1 mon''}'
                                       ELSE counts END))
        ELSE format('%s OVER (%s ORDER BY %s, id %s)',
            one_of(exact_aggregate(), one_of('row_number()', 'ntile(7)', 'ntile(500)'),
                   format('%s(%s)', one_of('sum', 'avg', 'var_samp'), one_of('ratio', 'small')),
                   format('%s(%s)', one_of('min', 'max'), one_of('ratio', 'mixed', 'span', 'padded')),
                   format(one_of('first_value(%s)', 'last_value(%s)', 'nth_value(%s, 3)'), any_column()),
                   format(one_of('lag(%s)', 'lead(%s, -2)', 'lead(%s, many)', 'lag(%s, few, %1$s)'),
                          any_column())),
            partition, any_column() || direction, random_frame('ROWS', counts))
    END;
END $$;

CREATE FUNCTION random_sets() RETURNS text LANGUAGE sql
    RETURN format('SELECT %1$s, %2$s, %3$s, grouping(%3$s, %1$s), %4$s, %5$s FROM t WHERE id < %6$s GROUP BY '
                  || one_of('', 'DISTINCT ')
                  || one_of('ROLLUP (%1$s, %2$s, %3$s)', 'CUBE (%1$s, (%2$s, %3$s))', '%2$s, ROLLUP (%1$s, %3$s)',
                            'GROUPING SETS (%1$s, %1$s, (), ROLLUP (%2$s, %3$s))')
                  || one_of('', ' HAVING %1$s IS NULL', ' HAVING count(*) > 2', ' HAVING grouping(%2$s) = 0'),
                  one_of('few', 'flag', 'many / 9'), one_of('city', 'code', 'few'),
                  one_of('day', 'price', 'wide'), exact_aggregate(),
                  one_of(exact_aggregate(), 'count(DISTINCT city)'), one_of('0', '20', '999', '999'));

DO 'BEGIN PERFORM setseed(0.25); END';
CREATE TABLE queries AS
    SELECT CASE WHEN i % 4 = 0 THEN random_sets()
                ELSE format('SELECT id, %s, %s FROM t', random_window(), random_window()) END query
    FROM generate_series(1, 300) i;
CREATE TABLE outcomes AS SELECT query, same(query) FROM queries;
SELECT count(*) FROM outcomes;
SELECT * FROM outcomes WHERE same !~ '^\d+ rows$';
