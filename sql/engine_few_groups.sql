-- Counts and sums of few groups are tallied a vector at a time, while their values are small enough.
\i sql/engine_helpers.sql
CALL on_both('CREATE TABLE t USING holo AS
    SELECT i, (-1) ^ i * (2 ^ 40 - 1) AS edge, nullif(i % 7, 3) - 3 AS small FROM generate_series(1, 9000) i');
SELECT holo.flush('col.t');
SELECT groups, value, same(format('SELECT i / 3 %% %s, sum(%s), avg(%2$s), count(%2$s), count(*) FILTER (WHERE small > 0)
                                   FROM t GROUP BY 1', groups, value))
FROM unnest('{2, 5, 12, 13}'::int[]) groups,
     unnest(ARRAY['small', 'edge::int8', 'edge::int8 + 1', 'edge::int8 * 0.001', 'edge::int8 * 8000000',
                  'CASE WHEN i > 3 THEN abs(edge) ELSE -abs(edge) END::int8',
                  'round(small / 3.0, i / 4096)']) value;
