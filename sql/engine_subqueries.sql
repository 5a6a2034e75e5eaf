-- Dependent joins, unnest and unusual keys: errors, order and plans. tap/joins checks the answers.
\i sql/engine_helpers.sql
SET search_path = col, public;
CALL on_both($$
    CREATE TABLE a (id int, x int, tags text[], marks int[]) USING holo;
    CREATE TABLE b (id int, y int, price numeric, weight float8) USING holo;
    CREATE TABLE nothing (id int) USING holo;
    INSERT INTO a SELECT i, i % 5, (ARRAY['c', NULL, 'a', 'b' || i % 2])[1 : nullif(i % 6, 5)],
                         ARRAY[[i, 2], [3, 0]]
                  FROM generate_series(1, 20) i;
    INSERT INTO b VALUES (1, 1, 1.0, 0), (2, 2, 1.00, '-0'), (3, 4, 1e40, 1), (5, 5, NULL, NULL),
                         (90, 0, 1e40 + 0.0, 1e308), (90, 1, 0, 1e308), (91, NULL, 0, 2);
    CREATE VIEW shares AS SELECT id, x, (SELECT sum(100 / x + y) FROM b WHERE b.id = a.id) AS share FROM a
$$);
SELECT holo.flush('a'), holo.flush('b') \gset

EXPLAIN (COSTS OFF) SELECT id, (SELECT y FROM b WHERE y < x ORDER BY y DESC LIMIT 1) FROM a;
EXPLAIN (COSTS OFF) SELECT tag, count(*) FROM a, unnest(tags) tag WHERE x > 0 GROUP BY tag;

-- A subquery runs only for the rows that reach it.
SELECT same('SELECT id, (SELECT sum(weight) FROM b WHERE b.id = a.id) FROM a');
SELECT same('SELECT id, (SELECT 100 / y FROM b WHERE b.id = a.id) FROM a');
SELECT same('SELECT id, (SELECT count(*) FROM b WHERE 100 / y > 1 AND b.id = a.id) FROM a');
SELECT same('SELECT id, (SELECT count(*) FROM b WHERE x <> 0 AND b.id = 4 / x) FROM a');
SELECT same('SELECT id FROM a WHERE (SELECT sum(y / x) FROM b) > 3 AND x <> 0');
SELECT same('SELECT id FROM a WHERE x = 0 OR EXISTS (SELECT FROM b WHERE y / x = 2)');
SELECT same('SELECT CASE x WHEN 0 THEN 0 WHEN 1 THEN 1 ELSE (SELECT sum(y / x / (x - 1)) FROM b) END FROM a');
SELECT same('SELECT coalesce(nullif(x = 0, false)::int, (SELECT sum(y / x) FROM b)) FROM a');
SELECT same('SELECT sum((SELECT sum(y / x) FROM b)) FILTER (WHERE x > 0) FROM a');
SELECT same('SELECT id, (SELECT sum(y / x) FROM b) FROM a ORDER BY x DESC, id LIMIT 9');
SELECT same('SELECT x, (SELECT sum(y / x) FROM b) FROM a GROUP BY x HAVING min(id) < 5');
SELECT same('SELECT * FROM shares WHERE x > 0');
SELECT same('SELECT CASE WHEN x > 0 THEN share END FROM shares');
SELECT same('SELECT share FROM shares JOIN b ON b.y = x + 1 AND b.id = 3');
SELECT same('SELECT count(id) FROM shares');
SELECT same('SELECT * FROM a, LATERAL (SELECT sum(y / x) FROM b) s WHERE x > 0');
SELECT same('SELECT id > 0 OR id IN (SELECT 1 / y FROM b) FROM a');
SELECT same('SELECT x = 0 OR 4 / x IN (SELECT y FROM b) FROM a');
SELECT same('SELECT id FROM a WHERE 4 / x NOT IN (SELECT id FROM nothing)');
SELECT same('SELECT id FROM a WHERE id > 99 AND id NOT IN (SELECT 1 / y FROM b)');
SELECT same('SELECT (SELECT max((SELECT sum(c.y / b.y) FROM b c WHERE c.id <= a.id)) FROM b WHERE b.id = a.id) FROM a');

-- The stored side of an outer or anti join is not computed for no rows.
SELECT same('SELECT * FROM nothing n LEFT JOIN b ON b.id < n.id AND 1 / y > 0');
SELECT same('SELECT * FROM a WHERE id % 2 = 2 AND NOT EXISTS (SELECT FROM b WHERE b.id = a.id AND 1 / y > 0)');
SELECT same('SELECT * FROM a WHERE id % 2 = 2 AND EXISTS (SELECT FROM b WHERE b.id > a.id AND 1 / y > 1)');

-- Rows that do reach it raise its errors.
SELECT same('SELECT * FROM shares');
SELECT same('SELECT id, (SELECT sum(weight) FROM b WHERE b.id = a.id + 70) FROM a');
SELECT same('SELECT id, (SELECT y FROM b WHERE b.id > a.id) FROM a');
SELECT same('SELECT id FROM a WHERE 4 / x NOT IN (SELECT y FROM b)');

-- Outer values that are equal, but not the same, are kept apart.
SELECT same('SELECT (SELECT max(x * price) FROM a), (SELECT max(weight / x) FROM a WHERE x > 0) FROM b');

-- Results keep their order.
SELECT same('SELECT id, (SELECT min(y) FROM b WHERE b.id = a.id) FROM a ORDER BY id DESC');
SELECT same('SELECT id, (SELECT min(y) FROM b WHERE b.id = a.id) FROM a ORDER BY id DESC OFFSET 9');
SELECT same('SELECT DISTINCT ON (x) x, (SELECT min(y) FROM b WHERE b.id = a.id) FROM a ORDER BY x, id');
SELECT same('SELECT (SELECT array_agg(y) FROM (SELECT y FROM b WHERE y <> x ORDER BY y DESC LIMIT 3) s),
                    (SELECT array_agg(y * x) FROM (SELECT y FROM b ORDER BY y) s) FROM a');
SELECT same('SELECT id, unnest(tags), unnest(marks) FROM a ORDER BY id DESC LIMIT 30');
SELECT same($$SELECT id, (SELECT string_agg(tag, ',') FROM unnest(tags) tag),
                     (SELECT tag FROM unnest(tags) tag OFFSET 2 LIMIT 1) FROM a$$);

-- Every place of unnest.
SELECT same('SELECT tag, count(*) FROM a, unnest(tags) tag WHERE tag > $$a$$ GROUP BY tag');
SELECT same('SELECT id, tag, n FROM a LEFT JOIN LATERAL unnest(tags) WITH ORDINALITY t (tag, n) ON true');
SELECT same('SELECT id, m FROM a LEFT JOIN unnest(marks) m ON m > 17');
SELECT same('SELECT upper(unnest(tags)), count(*) FROM a GROUP BY 1');
SELECT same('SELECT DISTINCT unnest(tags) FROM a ORDER BY 1');
SELECT same('SELECT unnest(array_agg(id)) FROM a GROUP BY x');
SELECT same('SELECT * FROM (SELECT x, unnest(marks) AS m FROM a) s WHERE m > 3 AND x = 1');
SELECT same('SELECT id FROM a WHERE EXISTS (SELECT FROM unnest(tags) tag WHERE tag = $$b0$$)');
SELECT same('SELECT id FROM a WHERE x IN (SELECT unnest(marks))');
SELECT same('SELECT id FROM a WHERE EXISTS (SELECT unnest(tags))');
SELECT same('SELECT count(*), sum(m * id) FROM a, unnest(array_fill(x, ARRAY[id * 300])) m', 'on');

-- Keys of mixed types, far from our time too.
CALL on_both($$
    CREATE TABLE days USING holo AS SELECT unnest('{2000-01-01, 0100-01-01 BC, 200000-01-01, 5000000-01-01,
                                                    infinity, -infinity, NULL}'::date[]) AS day;
    CREATE TABLE times USING holo AS SELECT day::timestamp AS at, day::timestamptz AS zoned FROM days
                                     WHERE day <> '5000000-01-01'
$$);
SELECT same('SELECT * FROM days JOIN times ON day = at');
SELECT same('SELECT * FROM days FULL JOIN times ON zoned = day', 'on');
SELECT same('SELECT day, day IN (SELECT at FROM times) FROM days');
SELECT same('SELECT * FROM a JOIN b ON x::float4 = weight');
SELECT same('SELECT id, (x, id) IN (SELECT y, id FROM b), (x, id + 90) <> ALL (SELECT y, id FROM b) FROM a');

-- Aggregates start below joins, and inequalities search the stored side.
CALL on_both($$
    CREATE TABLE sales USING holo AS
        SELECT i AS id, nullif(i % 40, 7) AS shop, nullif(i % 11, 3) AS units, (i % 50 / 4.0)::numeric(6, 2) AS paid
        FROM generate_series(1, 6000) i;
    CREATE TABLE shops USING holo AS
        SELECT i AS shop, 'town ' || i % 9 AS town, i * 100 AS low, i * 100 + i % 4 * 70 AS high,
               (ARRAY[i / 4.0, 'NaN', 1e30, -i, NULL, i + 1e-30])[i % 6 + 1] AS bar
        FROM generate_series(1, 50) i, generate_series(1, i % 3)
$$);
SELECT holo.flush('sales'), holo.flush('shops') \gset
CREATE FUNCTION steps(query text) RETURNS SETOF text LANGUAGE plpgsql
    SET holo.debug_spill = off AS $$
DECLARE
    line text;
BEGIN
    FOR line IN EXECUTE 'EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) ' || query LOOP
        CONTINUE WHEN line !~ '\(actual rows=\d+\)$';
        RETURN NEXT line;
    END LOOP;
END $$;
SELECT steps('SELECT array_agg(DISTINCT shop) FROM shops GROUP BY town ORDER BY 1');
SELECT steps('SELECT town, sum(paid) FROM sales JOIN shops USING (shop) GROUP BY town');
SELECT same('SELECT town, count(*), count(units), sum(paid), avg(units), min(paid) FILTER (WHERE id > 9)
             FROM sales JOIN shops USING (shop) GROUP BY town');
SELECT same('SELECT town, low, count(units), sum(units), avg(paid) FROM shops LEFT JOIN sales USING (shop) GROUP BY 1, 2');
SELECT same('SELECT town, low, count(*), max(coalesce(units, 99)) FROM shops LEFT JOIN sales USING (shop) GROUP BY 1, 2');
SELECT same('SELECT town, sum(units), count(*) FROM sales LEFT JOIN shops USING (shop) GROUP BY town');
SELECT same('SELECT count(*), sum(units), avg(units) FROM sales JOIN shops USING (shop) WHERE low % 7 = 9');
SELECT same('SELECT town, sum(100 / (s.shop % 3)) FROM sales s JOIN shops USING (shop) GROUP BY town');
SELECT same('SELECT id, town FROM sales LEFT JOIN shops ON id BETWEEN low AND high');
SELECT same('SELECT id, town FROM sales JOIN shops ON id > low - 20 AND id < low + 20');
SELECT same('SELECT count(*), sum(low) FROM sales JOIN shops ON paid > bar');
SELECT same('SELECT count(*), sum(low) FROM sales JOIN shops ON paid <= bar');
SELECT same('SELECT count(*), sum(low) FROM sales JOIN shops ON paid::float8 < bar::float8');
SELECT same('SELECT count(*) FROM sales a JOIN sales b ON a.shop = b.shop AND a.units < b.units WHERE a.id < 200');

-- A shared WITH query computes just the rows that some reader wants, unless the rest could fail.
SELECT steps('WITH w AS (SELECT shop, count(*) AS n FROM sales GROUP BY shop)
              SELECT FROM w a, w b WHERE a.shop = 1 AND b.shop IN (2, 3)');
SELECT same('WITH w AS (SELECT shop, count(*) AS n FROM sales GROUP BY shop)
             SELECT a.n, (SELECT sum(n) FROM w WHERE shop > 30) FROM w a, w b WHERE a.shop = 1 AND b.n > 0');
SELECT same('WITH w AS (SELECT shop, count(*) AS n FROM sales GROUP BY shop)
             SELECT json_agg(a.n ORDER BY a.n), (SELECT n FROM w WHERE shop = 1) FROM w a JOIN shops USING (shop)', 'on');
SELECT same('WITH w AS (SELECT shop, 1 / shop AS n FROM sales)
             SELECT count(*) FROM w a, w b WHERE a.shop = 1 AND b.shop = 2');

-- An array's elements keep their order, also when steps spill.
CALL on_both('CREATE TABLE lists USING holo AS
              SELECT i AS id, ARRAY[i * 7 % 10, i, -i, i % 3] AS items FROM generate_series(1, 24000) i');
SELECT holo.flush('lists') \gset
\set ordered 'SELECT id, (SELECT array_agg(n) FROM unnest(items) n), (SELECT n FROM unnest(items) n LIMIT 1 OFFSET 1) FROM lists'
SELECT same(:'ordered');
SET holo.debug_spill = on;
SELECT same(:'ordered');
RESET holo.debug_spill;

-- regr_count is 0 for no rows.
SELECT same('SELECT id, (SELECT regr_count(y, weight) FROM b WHERE b.id = a.id) FROM a');
SELECT same('SELECT id, n FROM a, LATERAL (SELECT regr_count(y, weight) AS n FROM b WHERE y < x) s');

-- An array that fails raises its error only once the rows before it have come out.
SELECT same('SELECT id, unnest(ARRAY[4 / x, x]) FROM a ORDER BY id LIMIT 8');
SELECT same('SELECT id, unnest(ARRAY[4 / x, x]) FROM a ORDER BY id LIMIT 9');
SELECT same('SELECT id, n FROM (SELECT * FROM a ORDER BY id) s, unnest(ARRAY[4 / x]) n LIMIT 4');
SELECT same('SELECT id, unnest(ARRAY[id / (id - 3000), id]) FROM lists ORDER BY id LIMIT 5998');

-- So does a condition or a subquery over sorted rows.
SELECT same('SELECT id FROM (SELECT * FROM a ORDER BY id) s, unnest(ARRAY[x]) n WHERE 4 / n > 1 LIMIT 2');
SELECT same('SELECT id FROM (SELECT * FROM a ORDER BY id) s, unnest(ARRAY[x]) n WHERE 4 / n > 1 LIMIT 3');
SELECT same('SELECT id, n FROM (SELECT * FROM a ORDER BY id) s, LATERAL (SELECT sum(y / x) FROM b) l (n) LIMIT 4', 'on');
SELECT same('SELECT id FROM (SELECT * FROM a ORDER BY id OFFSET 0) s WHERE (SELECT sum(y / x) FROM b) > 0 LIMIT 4', 'on');
