-- The keys of a join's stored side spare the other side's segments, partitions and cold files.
\i sql/engine_helpers.sql
SELECT 'file://' || current_setting('data_directory') || '/test_join_filters' AS endpoint \gset
CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint :'endpoint');
CALL on_both('CREATE TABLE facts (day int, n int, far int8) USING holo;
    CREATE TABLE parts (day int, n int, far int8) PARTITION BY RANGE (day);
    CREATE TABLE part_0 PARTITION OF parts FOR VALUES FROM (0) TO (100) USING holo;
    CREATE TABLE part_1 PARTITION OF parts FOR VALUES FROM (100) TO (200) USING holo;
    CREATE TABLE part_2 PARTITION OF parts FOR VALUES FROM (200) TO (300) USING holo;
    CREATE TABLE days AS SELECT day, day * 9876543210 AS far, day BETWEEN 110 AND 112 AS is_wanted FROM generate_series(0, 299) day;
    ANALYZE days');
SELECT format('CALL on_both(''INSERT INTO facts
                  SELECT i / 100, i, i / 100 * 9876543210 FROM generate_series(%s, %1$s + 9999) i'')', first),
       'SELECT holo.flush(''col.facts'')'
FROM generate_series(0, 20000, 10000) first \gexec
CALL on_both('INSERT INTO parts TABLE facts');
SELECT holo.flush('col.parts');

-- The segments that the scans read and skipped, and whether the answer is heap's.
CREATE FUNCTION segments(query text) RETURNS text LANGUAGE plpgsql SET search_path = col, public AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN format('read %s, skipped %s: %s',
                  jsonb_path_query_array(plan, 'strict $.**."Segments Read"'),
                  jsonb_path_query_array(plan, 'strict $.**."Segments Skipped"'), same(query));
END $$;
CREATE VIEW outcomes AS
    SELECT name, segments(replace(query, '@', name))
    FROM unnest('{facts, parts}'::text[]) name, unnest(ARRAY[
        'SELECT n FROM @ JOIN days USING (day) WHERE is_wanted',
        'SELECT n FROM @ WHERE day IN (SELECT day FROM days WHERE is_wanted)',
        'SELECT * FROM (SELECT day, sum(n) FROM @ GROUP BY 1) s JOIN days USING (day) WHERE is_wanted',
        'SELECT n FROM @ WHERE far IN (SELECT far FROM days WHERE day IN (0, 299))',
        'SELECT n FROM @ f LEFT JOIN days d ON f.day = d.day AND is_wanted']) query;

-- A join that has spilled filters no scan.
SET holo.debug_spill = off;
TABLE outcomes;
CALL holo.move_to_cold('col.part_0', 'lake');
CALL holo.move_to_cold('col.part_1', 'lake');
SELECT * FROM outcomes WHERE name = 'parts';
DROP TABLE col.parts;
DROP SERVER lake;
