-- Tables with NULLs, skew and odd values, beside their heap twins. It needs the variable `seed`.
SET client_min_messages = warning;
DROP SCHEMA IF EXISTS col, twin, public CASCADE;
CREATE SCHEMA public;
\i sql/engine_helpers.sql
\set ECHO none
SET timezone = 'Europe/Berlin';
SELECT setseed(1.0 / :seed) \gset

CREATE FUNCTION mix(n int) RETURNS int LANGUAGE sql RETURN floor(random() * n);
CALL on_both('CREATE TABLE large (
    id int, few smallint, many int, skewed int, wide bigint, flag bool, ratio float8, small real,
    price numeric(12, 2), mixed numeric, day date, at timestamptz, clock time, span interval,
    city text, word text COLLATE "C", code char(4), padded bpchar, doc jsonb, tags int[]) USING holo');
INSERT INTO twin.large
    SELECT i, nullif(mix(6), 5), nullif(mix(60) - 20, 7), CASE WHEN mix(9) = 0 THEN mix(999) END,
           CASE mix(20) WHEN 0 THEN 9223372036854775807 WHEN 1 THEN -9223372036854775808
                WHEN 2 THEN NULL ELSE mix(50) END,
           nullif(mix(3), 2) = 1,
           CASE mix(90) WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL WHEN 3 THEN '-0'
                WHEN 4 THEN 'Infinity' ELSE mix(80) / 7::float8 END,
           mix(40) / 3.0, nullif(mix(500), 9) / 100.0,
           CASE mix(70) WHEN 0 THEN 1e30 + i WHEN 1 THEN NULL WHEN 2 THEN 1e-40 * i WHEN 3 THEN 'NaN'
                WHEN 4 THEN 'Infinity' WHEN 5 THEN '-Infinity' ELSE round(mix(12) / 2.0, 1 + mix(3)) END,
           date '2024-01-20' + nullif(mix(70), 1),
           CASE WHEN mix(50) = 0 THEN 'infinity' ELSE timestamptz '2024-03-28 UTC' + mix(300) * interval '30 min' END,
           time '00:00' + nullif(mix(48), 3) * interval '30 min',
           nullif(mix(5), 4) * CASE WHEN i % 2 = 0 THEN interval '1 day' ELSE '24 h' END,
           nullif('city ' || mix(9), 'city 5'), repeat('слово', mix(6)) || mix(9000),
           repeat(chr(97 + mix(3)), i % 4), 'x' || mix(3) || repeat(' ', i % 3),
           jsonb_build_object('k', round(mix(3), mix(2)), chr(97 + mix(2)), ARRAY[mix(2)]),
           (ARRAY[mix(3), nullif(mix(3), 0)])[1:mix(3)]
    FROM generate_series(1, 24000) i;
INSERT INTO col.large SELECT * FROM twin.large WHERE id <= 9000;
DO 'BEGIN PERFORM holo.flush(''col.large''); END';
INSERT INTO col.large SELECT * FROM twin.large WHERE id > 9000 AND id <= 23000;
DO 'BEGIN PERFORM holo.flush(''col.large''); END';
INSERT INTO col.large SELECT * FROM twin.large WHERE id > 23000;
CALL on_both('CREATE TABLE little USING holo AS SELECT * FROM twin.large WHERE id <= 200');
DO 'BEGIN PERFORM holo.flush(''col.little''); END';
CALL on_both('CREATE TABLE empty USING holo AS SELECT * FROM twin.large WHERE false');

-- Says "rows" or "error" if the engine, with no help from PostgreSQL, agrees with heap.
CREATE FUNCTION compare(query text) RETURNS text LANGUAGE plpgsql SET holo.enable_vectorized = require AS $$
DECLARE
    expected text := outcome(query, 'twin');
    actual text := outcome(query, 'col');
BEGIN
    RETURN CASE WHEN actual <> expected THEN format('%s, not %s', actual, expected)
                WHEN expected ~ '^\d+ rows' THEN 'rows'
                WHEN expected ~ '^22' THEN 'error' ELSE expected END;
END $$;
