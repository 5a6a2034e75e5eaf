-- Conditions that skip segments and vectors, and keys that are remembered across them.
\set ECHO none
\i sql/expr_twins.sql
\set ECHO all
SET TimeZone = 'America/New_York';
CREATE TABLE twin (id int, s int2, l int8, f float8, n numeric, d date, ts timestamp, tz timestamptz,
                   t text, c bpchar, v interval, gap int);
-- Every column rises with id, over a change of offset, and the extremes come at the ends.
INSERT INTO twin
SELECT id, id / 100, id * 2::int8, id / 4.0, round(id / 8.0, id % 3), at, at, at,
       chr(65 + id / 300) || id / 10, rpad(chr(97 + id / 3000), 1 + id % 2),
       pick('1 mon', '30 days', '31 days'::interval), CASE WHEN id NOT BETWEEN 2049 AND 10000 THEN 1 END
FROM generate_series(2, 14999) id,
     LATERAL (SELECT timestamptz '2021-10-20' + id * interval '5 min') s (at);
INSERT INTO twin VALUES
    (1, -32768, -9223372036854775808, '-Infinity', '-Infinity', '-infinity', '-infinity', '-infinity', ''),
    (15000, 32767, 9223372036854775807, 'NaN', 'NaN', 'infinity', 'infinity', 'infinity', 'я');
UPDATE twin SET f = pick(0, '-0'::float8) WHERE id BETWEEN 2 AND 9;
CALL make_holo();

CREATE FUNCTION compare_queries(template text, list text) RETURNS SETOF text LANGUAGE sql AS $$
    WITH results AS MATERIALIZED (
        SELECT e, expected, rows_of(format(template, e, 'subject')) actual
        FROM expand(list) e, rows_of(format(template, e, 'twin')) expected)
    SELECT e || ': ' || first_difference(expected, actual) FROM results WHERE expected <> actual
    UNION ALL
    SELECT format('%s expressions, of which %s fail', count(*),
                  count(*) FILTER (WHERE expected[1] LIKE 'ERROR%')) FROM results
$$;

SELECT compare_queries('SELECT count(*), sum(id) FROM %2$s WHERE %1$s', $$
    «s¦l» «=¦<¦>=» «-32768¦32767¦50::int8¦4096::int2¦4097¦9223372036854775807¦-9223372036854775808»
    «f¦n» «=¦<>¦>¦<=» «0¦512.0¦'NaN'¦'-Infinity'»
    l «¦NOT» IN («3, 5¦4096, 4098¦2, NULL¦1, 3, 5, 7, 9, 11, 13, 15, 17, 20000»)
    «gap IS NULL¦gap IS NOT NULL¦gap = 1¦NOT gap = 2¦(gap = 1) IS NOT TRUE¦gap = 2 OR id < 9»
    «id / 1000 = 7¦id + 5 < 100¦s + 1::int2 > 0¦l * 2 < 0¦10 / (id - 70) > 20 OR id > 0¦9000 - id < 0»
    «d¦ts¦tz» «=¦>» «date '2021-11-07'¦timestamp '2021-11-07 01:30'¦timestamptz '2021-11-07 05:30+00'»
    «tz::date¦date_trunc('day', tz)¦d + 1¦tz AT TIME ZONE 'Asia/Tokyo'¦ts - interval '1 day'» <= '2021-11-07'
    «extract(year FROM d) = 2021¦tz::timestamp = '2021-11-07 01:10'¦tz::time < '00:10'»
    t COLLATE «"C"¦"en_US.utf8"¦"en-x-icu"» «< 'a'¦> 'Z'¦= 'A5'¦LIKE 'H2%'¦NOT LIKE 'A%'¦ILIKE 'h%'»
    «t IN ('A1', 'B1', 'я')¦t <> ''¦c = 'b'¦c = 'b  '¦c IN ('a ', 'e')¦c > 'a'¦v = '720 hours'»
$$);

-- Which of several equal values stands for a group is open, so only the groups are compared.
SELECT compare_queries('SELECT min(id), count(*) FROM %2$s WHERE id %% 7 < 6 GROUP BY %1$s', $$
    «f * (id < 20)::int¦n % 2¦n % 2 * 1e40¦c¦v¦s / 10¦s::numeric¦gap IS NULL¦d::timestamp - interval '1 hour'»
    «extract(minute FROM tz)¦extract(year FROM d)¦date_trunc('day', tz)¦to_char(d, 'YYYY-MM')¦s::text»
    «lower(left(t, 1))¦nullif(left(t, 1), 'B')¦regexp_replace(t, '\d+', '')¦substring(t FROM '1(2)')»
    CASE WHEN id % 3 = 0 THEN «left(t, 2)¦'A'¦s::text» «¦ELSE 'A'¦WHEN gap = 1 THEN left(t, 1)» END
$$);
-- An aggregate's argument is computed in memory that the next one reuses, unless it is shared.
SELECT compare_queries('SELECT %s FROM %s GROUP BY id %% 3', $$
    sum(id + 1), «max(id + 1)¦sum((id + 1) * 2)¦sum(id + 1) FILTER (WHERE id % 2 = 0)», sum(id * 3)
    min(t || id), max(md5(t || id)), max(id * 1e40 + 1), sum(id * 1e40), max(v * (id % 4))
$$);
