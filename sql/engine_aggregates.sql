-- Grouping, aggregates, DISTINCT and top-N, against a heap twin.
\i sql/engine_helpers.sql
\i sql/engine_data.sql

-- One group.
SELECT same('SELECT count(*), count(many), count(city), count(doc), count(late), count(1) FROM t');
SELECT same('SELECT sum(few), sum(many), sum(wide), sum(half), sum(small), sum(price), sum(mixed), sum(span) FROM t');
SELECT same('SELECT avg(few), avg(many), avg(wide), avg(half), avg(small), avg(price), avg(mixed), avg(span) FROM t');
SELECT same('SELECT min(many), min(wide), min(half), min(price), min(mixed), min(at), min(span), min(city), min(word), min(code) FROM t');
SELECT same('SELECT max(many), max(wide), max(half), max(price), max(mixed), max(day), max(span), max(city), max(word), max(code) FROM t');
SELECT same('SELECT bool_and(flag), bool_or(flag), every(id > 0), sum(late) FROM t');
SELECT same('SELECT count(*), sum(id), avg(id), min(city), count(DISTINCT city) FROM t WHERE id < 0');
SELECT same('SELECT 1 FROM t HAVING count(*) > 0');
SELECT same('SELECT count(*) FROM t WHERE id < 0 HAVING count(*) > 0');
SELECT same('SELECT count(*) FROM t WHERE id < 0 GROUP BY few');
SELECT same('SELECT count(*) FROM t WHERE few = 77 GROUP BY few');

-- Keys of each type, from a few groups to one for each row.
SELECT key, same(format('SELECT %s, count(*), sum(many), max(word), avg(price) FROM t GROUP BY 1', key))
FROM unnest('{id,run,few,many,wide,flag,half,small,price,mixed,day,span,city,word,code,uid,late}'::text[]) key;
SELECT same('SELECT few, flag, city, count(*), sum(mixed), min(half), sum(span) FROM t GROUP BY 1, 2, 3');
SELECT same('SELECT wide, word, city, many, count(*) FROM t GROUP BY 1, 2, 3, 4');
SELECT same('SELECT run, day, sum(wide), min(city) FROM t GROUP BY 1, 2');
SELECT same('SELECT city || few, id / 1000, date_trunc(''hour'', at), count(*) FROM t GROUP BY 1, 2, 3');
SELECT same('SELECT CASE WHEN flag THEN word ELSE city END, count(*) FROM t GROUP BY 1');
SELECT same('SELECT 1, ''x''::text, NULL::int, city, count(*) FROM t GROUP BY 1, 2, 3, 4');
SELECT same('SELECT count(*) FROM (SELECT 1 FROM t GROUP BY id % 30, id % 3) groups');
SELECT same('SELECT few * 2 + 1, sum(id) / count(*), round(avg(many), 2) FROM t GROUP BY few');

SELECT same('SELECT many, stddev(few), var_pop(many), stddev_pop(wide), variance(price), stddev(price) FROM t WHERE id % 20 = 0 GROUP BY 1');
SELECT same('SELECT few, stddev(half)::numeric(20, 6), var_pop(small)::numeric(20, 6), var_samp(id) FILTER (WHERE flag) FROM t GROUP BY 1', 'on');

SELECT same('SELECT id / 4, stddev(many), stddev_pop(price), variance(run), stddev(price::numeric(20, 9)), var_pop(price * few - 0.5) FROM t WHERE id < 8000 GROUP BY 1');
SELECT same('SELECT id / 4, stddev(many) / nullif(avg(price), 0), avg(run) / -avg(id), sqrt(avg(id)) FROM t WHERE id < 9000 GROUP BY 1');
SELECT same('SELECT many, bit_and(few), bit_or(id), bit_xor(wide), regr_count(half, small), bit_xor(DISTINCT few) FROM t GROUP BY 1');
SELECT same('SELECT few, corr(half, id)::real, covar_samp(price, many)::real, regr_slope(small, run)::real FROM t GROUP BY ROLLUP (1)');

-- One thread adds floats in heap's order, and so gives its every digit.
CALL on_both('CREATE TABLE points USING holo AS
    SELECT i / 4 - i % 2 AS k, mix(i, 1, 3) / 7::float8 AS x,
           CASE mix(i, 2, 60) WHEN 0 THEN ''Infinity'' WHEN 1 THEN ''NaN'' WHEN 2 THEN NULL ELSE mix(i, 3, 9) / 3::float8 END AS y
    FROM generate_series(1, 900) i');
SELECT name, same(format('SELECT k, %1$s(y, x), %1$s(x, y) FILTER (WHERE x > 0) FROM points GROUP BY 1', name))
FROM unnest('{corr, covar_pop, covar_samp, regr_count, regr_avgx, regr_avgy, regr_sxx, regr_syy, regr_sxy,
              regr_r2, regr_slope, regr_intercept}'::text[]) name;
SELECT same('SELECT corr(x * 1e200, k) FROM points'), same('SELECT corr(x, k), regr_count(x, k) FROM points WHERE k < -9');

-- FILTER, DISTINCT and HAVING.
SELECT same('SELECT count(*) FILTER (WHERE id > 149990), sum(100 / few) FILTER (WHERE few <> 0) FROM t');
SELECT same('SELECT city, count(*) FILTER (WHERE flag), min(word) FILTER (WHERE few = 1), sum(id) FILTER (WHERE false) FROM t GROUP BY 1');
SELECT same('SELECT count(DISTINCT wide), count(DISTINCT word), count(DISTINCT half), count(DISTINCT mixed), count(DISTINCT flag) FROM t');
SELECT same('SELECT few, count(DISTINCT run), count(DISTINCT city), count(*) FROM t GROUP BY 1');
SELECT same('SELECT word, count(DISTINCT many) FROM t GROUP BY 1');
SELECT same('SELECT many, count(DISTINCT city) FILTER (WHERE id % 50 = 0) FROM t GROUP BY 1');
SELECT same('SELECT city, sum(DISTINCT many), avg(DISTINCT half), sum(DISTINCT mixed), max(DISTINCT word) FROM t GROUP BY 1');
SELECT same('SELECT DISTINCT city, few FROM t');
SELECT same('SELECT DISTINCT word FROM t WHERE flag');
SELECT same('SELECT many, sum(id) FROM t GROUP BY 1 HAVING count(*) > 55 AND min(city) = ''city 0''');
SELECT same('SELECT few, 1 / few FROM t GROUP BY 1 HAVING sum(few) <> 0');

-- Top-N.
SELECT key, same(format('SELECT id, city FROM t ORDER BY %s, id LIMIT 20', key)),
            same(format('SELECT id, doc FROM t WHERE flag ORDER BY %s DESC, id LIMIT 3000 OFFSET 5', key))
FROM unnest('{run,many,wide,half,price,mixed,at,span,city,word,code,uid,late}'::text[]) key;
SELECT same('SELECT * FROM t ORDER BY id DESC LIMIT 7');
SELECT same('SELECT many FROM t ORDER BY many NULLS FIRST LIMIT 100');
SELECT same('SELECT word FROM t WHERE word <> '''' ORDER BY word DESC NULLS LAST LIMIT 100');
SELECT same('SELECT id FROM t WHERE few = 1 ORDER BY id LIMIT 100000');
SELECT same('SELECT id FROM t ORDER BY id LIMIT 0');
SELECT same('SELECT id FROM t ORDER BY id LIMIT -1');
SELECT same('SELECT word, count(*) c, avg(many) FROM t GROUP BY 1 ORDER BY c DESC, 1 LIMIT 10');
SELECT same('SELECT city, avg(many) a FROM t GROUP BY 1 ORDER BY a, 1 LIMIT 10 OFFSET 35');
SELECT same('SELECT DISTINCT many FROM t ORDER BY 1 DESC LIMIT 10');

-- Full sorts.
SELECT key, same(format('SELECT id, city FROM t WHERE few = 1 AND flag ORDER BY %s, id DESC', key))
FROM unnest('{wide, half DESC, mixed, span NULLS FIRST, word COLLATE \"default\", code, doc}'::text[]) key;
SELECT same('SELECT word, count(*), min(doc ->> ''k'') FROM t WHERE few = 1 GROUP BY 1 ORDER BY 2, 1 OFFSET 9');
SELECT same('SELECT doc, count(*) FROM t GROUP BY 1 ORDER BY 1');
EXPLAIN (COSTS OFF) SELECT id FROM col.t ORDER BY city;
BEGIN;
DECLARE sorted SCROLL CURSOR FOR SELECT id FROM col.t ORDER BY id DESC;
FETCH ABSOLUTE 3000 FROM sorted;
FETCH BACKWARD 2 FROM sorted;
COMMIT;

-- A row that heap would compute and then discard still raises its error.
SELECT same('SELECT 1 / few FROM t ORDER BY id DESC LIMIT 1');
SELECT same('SELECT few, 1 / sum(few) FROM t GROUP BY 1 ORDER BY 1 LIMIT 1');
SELECT same('SELECT sum(many * 2000000) FROM t');

-- What the engine leaves to PostgreSQL still profits from the scan, and `require` names it.
SELECT same(query, 'on'), regexp_replace(same(query), '^.*?0A000: (.*), not .*$', '\1') FROM (VALUES
    ('SELECT sum(half ORDER BY id) FROM t'),
    ('SELECT few, stddev(mixed) FROM t GROUP BY 1'),
    ('SELECT int4range(few, 9), count(*) FROM t GROUP BY 1'),
    ('SELECT few, count(*) FROM t GROUP BY ROLLUP (1)'),
    ('SELECT few, GROUPING(few) FROM t GROUP BY 1'),
    ('SELECT count(*) FROM t WHERE many NOT IN (SELECT few FROM t WHERE id < 50)'),
    ('SELECT few, 1 / few FROM t GROUP BY 1 HAVING min(few) NOT IN (SELECT id - 1 FROM t WHERE id < 3)'),
    ('SELECT few, (SELECT count(*) FROM t i WHERE i.many = o.few) FROM t o GROUP BY 1'),
    ('SELECT count(*) FROM t a JOIN t b ON a.id = b.many'),
    ('SELECT count(*) FROM (SELECT id FROM t UNION ALL SELECT many FROM t) u'),
    ('SELECT few, rank() OVER (ORDER BY count(*), few) FROM t GROUP BY 1'),
    ('SELECT DISTINCT ON (few) few, id FROM t ORDER BY few, id'),
    ('SELECT few, generate_series(1, count(*) / 9000) FROM t GROUP BY 1')
) queries (query);
SELECT same('SELECT few FROM t ORDER BY few FETCH FIRST 2 ROWS WITH TIES');

-- Memory follows the groups, not the rows, and what cannot spill may overdraw a tiny limit.
SET holo.max_memory = '256kB';
SELECT same('SELECT id, word, count(*) FROM t GROUP BY 1, 2');
SET holo.max_memory = '64MB';
SELECT same('SELECT city || (many % 200), sum(mixed * 1e25), max(word || id) FROM t GROUP BY 1');
CALL on_both('CREATE TABLE pairs USING holo AS SELECT ''key '' || i % 50 AS k, i::int8 * 7919 % 4001 AS v FROM generate_series(1, 3), generate_series(1, 200000) i');
SELECT same('SELECT k, count(DISTINCT v) FROM pairs GROUP BY 1');
