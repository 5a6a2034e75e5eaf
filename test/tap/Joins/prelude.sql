-- Tables in the schema "col", their heap twins in "twin", and a function that compares the two.
-- The variable "seed" decides the rows.
SET client_min_messages = warning;
DROP SCHEMA IF EXISTS col, twin, common CASCADE;
CREATE SCHEMA col;
CREATE SCHEMA twin;
CREATE SCHEMA common;
SET search_path = common;
SELECT setseed(:seed % 1000000 / 1e6) \gset

-- A number below `most`, skewed towards 0 by `power`, or now and then NULL.
CREATE FUNCTION draw(most int, power float8, nulls float8) RETURNS int LANGUAGE sql
    RETURN CASE WHEN random() >= nulls THEN floor(most * random() ^ power) END;

-- Equal draws give equal values in all the columns that can be compared.
CREATE FUNCTION sample(count int, most int, power float8, nulls float8, is_extreme bool)
RETURNS TABLE (id int, i2 int2, i4 int, i8 int8, sparse int8, n0 numeric, n2 numeric, nx numeric,
               t text, v text, c3 text, c6 text, f4 float4, f8 float8, d date, ts timestamp,
               b bool, u uuid, tz timestamptz, ip inet, ints int[], texts text[], numerics numeric[])
LANGUAGE sql AS $$
    SELECT id, k[1] % 30000, k[2],
           CASE WHEN is_extreme AND k[3] = 3 THEN 9223372036854775807
                WHEN is_extreme AND k[3] = 4 THEN -9223372036854775808 ELSE k[3] END,
           k[4]::int8 * (k[4] - 1) * -1000000007, k[5], k[6] / 2.0,
           CASE WHEN is_extreme AND k[7] = 3 THEN 'NaN' WHEN is_extreme AND k[7] = 5 THEN 1e30
                ELSE round(k[7] / 2.0, id % 3 + 1) END,
           CASE k[8] WHEN 0 THEN '' WHEN 5 THEN '1 ' WHEN 6 THEN repeat('long', 20) ELSE k[8]::text END,
           CASE k[9] WHEN 0 THEN '' WHEN 6 THEN repeat('long', 20) ELSE k[9]::text END,
           k[10] % 1000, k[11],
           CASE WHEN k[12] = 3 AND is_extreme THEN 'NaN' ELSE k[12] / 2.0::float8 END,
           CASE WHEN k[13] = 3 AND is_extreme THEN 'NaN' WHEN k[13] = 0 AND id % 2 = 0 THEN '-0'
                ELSE k[13] / 2.0::float8 END,
           CASE WHEN k[14] = 3 AND is_extreme THEN 'infinity' ELSE date '1999-12-30' + k[14] END,
           timestamp '1999-12-30' + k[15] * interval '12 hours', k[16] % 2 = 0, md5(k[17]::text)::uuid,
           timestamp '1999-12-30' + k[2] * interval '12 hours', inet '10.0.0.0' + k[3],
           CASE WHEN id % 7 = 0 THEN ARRAY[k[1:2], k[3:4]] ELSE k[1 : k[5] % 4] END,
           k[2 : k[6] % 5]::text[], k[3 : k[7] % 6]::numeric(9, 1)[]
    FROM (SELECT id, ARRAY(SELECT draw(most, power, nulls) FROM generate_series(1, 17) WHERE id > 0) k
          FROM generate_series(1, count) id OFFSET 0) draws
$$;

-- `place` is flushed, unflushed, changed, partitioned or heap.
CREATE PROCEDURE make_twins(name text, place text, count int, most int) LANGUAGE plpgsql AS $$
DECLARE
    leaf regclass;
BEGIN
    EXECUTE format('CREATE TABLE twin.%s (id int, i2 int2, i4 int, i8 int8, sparse int8,
        n0 numeric(9), n2 numeric(12, 2), nx numeric, t text, v varchar(90), c3 char(3), c6 char(6),
        f4 float4, f8 float8, d date, ts timestamp, b bool, u uuid, tz timestamptz, ip inet,
        ints int[], texts text[], numerics numeric[])', name);
    EXECUTE format('INSERT INTO twin.%s SELECT * FROM sample($1, $2, $3, $4, $5)', name)
        USING count, most, 1 + floor(random() * 2) / 2, floor(random() * 3) / 10, random() < 0.5;
    EXECUTE format('CREATE TABLE col.%s (LIKE twin.%1$s) %s', name, CASE place
        WHEN 'heap' THEN '' WHEN 'partitioned' THEN 'PARTITION BY HASH (i4)' ELSE 'USING holo' END);
    FOR part IN 0 .. CASE place WHEN 'partitioned' THEN 2 ELSE -1 END LOOP
        EXECUTE format('CREATE TABLE col.%s_%s PARTITION OF col.%1$s
                        FOR VALUES WITH (MODULUS 3, REMAINDER %2$s) USING holo', name, part);
    END LOOP;
    EXECUTE format('INSERT INTO col.%s TABLE twin.%1$s', name);
    COMMIT;
    FOR leaf IN SELECT c.oid FROM pg_class c JOIN pg_am a ON a.oid = relam
                WHERE amname = 'holo' AND relname ~ ('^' || name || '(_|$)') AND place <> 'unflushed'
    LOOP
        PERFORM holo.flush(leaf);
    END LOOP;
    IF place = 'changed' THEN
        EXECUTE format('DELETE FROM col.%s WHERE id %% 7 = 0; DELETE FROM twin.%1$s WHERE id %% 7 = 0;
                        UPDATE col.%1$s SET i4 = i2 WHERE id %% 9 = 0;
                        UPDATE twin.%1$s SET i4 = i2 WHERE id %% 9 = 0', name);
    END IF;
    EXECUTE format('CREATE INDEX ON twin.%s (id); ANALYZE twin.%1$s', name);
END $$;

-- The count and a digest of the rows, or the error. Unless `is_exact`, equal values such as 1.0 and
-- 1.00 count as the same.
CREATE FUNCTION outcome(query text, is_exact bool) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    is_ordered bool := query ~ 'ORDER BY[^)]*$';
    result record;
    count int := 0;
    digest int8 := 0;
BEGIN
    FOR result IN EXECUTE query LOOP
        count := count + 1;
        digest := digest + hashint8(CASE WHEN is_ordered THEN count::int8 ELSE 0 END +
            CASE WHEN is_exact THEN hashtext(result::text) ELSE hash_record(result) END);
    END LOOP;
    RETURN count || ' rows, ' || digest;
EXCEPTION WHEN OTHERS THEN
    RETURN 'error ' || SQLSTATE || ': ' || SQLERRM;
END $$;

-- Gives engine, postgres or skipped for who ran the query, or else how the outcomes differ.
CREATE FUNCTION compare(query text, is_exact bool) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan json;
    expected text;
    actual text;
BEGIN
    SET LOCAL search_path = twin, common;
    BEGIN
        EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    EXCEPTION WHEN feature_not_supported THEN
        RETURN 'skipped';
    END;
    IF (plan #>> '{0, Plan, Total Cost}')::float8 > 100000 THEN
        RETURN 'skipped';
    END IF;
    expected := outcome(query, is_exact);
    SET LOCAL search_path = col, common;
    actual := outcome(query, is_exact);
    IF actual <> expected THEN
        RETURN format('%s, not %s', actual, expected);
    ELSIF actual ~ '^error' THEN
        RETURN 'skipped';
    END IF;
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN CASE WHEN plan::text ~ 'HoloQuery' THEN 'engine' ELSE 'postgres' END;
END $$;

CALL make_twins('empty', 'flushed', 0, 1);
CALL make_twins('single', 'flushed', 1, 3);
CALL make_twins('s1', 'flushed', 12, 8);
CALL make_twins('s2', 'flushed', 30, 20);
CALL make_twins('s3', 'unflushed', 15, 10);
CALL make_twins('s4', 'changed', 25, 12);
CALL make_twins('s5', 'partitioned', 20, 15);
CALL make_twins('s6', 'heap', 10, 8);
CALL make_twins('m1', 'flushed', 2500, 2000);
CALL make_twins('m2', 'heap', 2500, 3000);
CALL make_twins('m3', 'partitioned', 5000, 4000);
CALL make_twins('few', 'flushed', 4000, 25);
CALL make_twins('large', 'changed', :large_rows, :large_rows);
