-- Functions of jsonb and of arrays, and both as keys: the heap's answers.
\set ECHO none
\i sql/expr_twins.sql
\set ECHO all
CREATE FUNCTION wild(depth int) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    IF depth = 0 THEN
        RETURN pick('null', 'true', 'false', '[]', '[1, "a"]', '{}', '-0.50', '1e30', '1e-50',
                    to_jsonb(any_from(0, 99999)), to_jsonb(jumble(3, 'a', 'я', '"', E'\n', E'\x01')),
                    '1', '1.0', '1.00', '"a"', '[1.0, "a"]', '12345678.1234567890123', '{"a": 1.0}');
    END IF;
    IF random() < 0.3 THEN
        RETURN (SELECT coalesce(jsonb_agg(wild(any_from(0, depth - 1)::int)), '[]')
                FROM generate_series(1, pick(0, 1, 3, 40)));
    END IF;
    RETURN (SELECT jsonb_object_agg(jumble(pick(1, 6), 'a', 'b', 'c'), wild(any_from(0, depth - 1)::int))
            FROM generate_series(1, pick(0, 2, 5, 5, 45)));
END $$;
CREATE FUNCTION any_array(VARIADIC choices text[]) RETURNS text LANGUAGE sql AS $$
    SELECT CASE floor(random() * 12)
        WHEN 0 THEN NULL
        WHEN 1 THEN format('[0:1]={%s,%s}', pick(VARIADIC choices), pick(VARIADIC choices))
        WHEN 2 THEN format('{{%s,NULL},{%1$s,%s}}', pick(VARIADIC choices), pick(VARIADIC choices))
        ELSE '{' || ltrim(jumble(pick(2, 2, 4, 40), VARIADIC ARRAY(SELECT ',' || unnest(choices))), ',') || '}' END
$$;
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TABLE twin (id int, j jsonb, k jsonb, name text, n int, word text, ints int[], more int[],
                   texts text[], names varchar[], codes char(3)[], numbers numeric[], reals real[],
                   spans interval[], moods mood[], documents jsonb[], flags bool[]);
INSERT INTO twin
SELECT id, wild(pick(0, 1, 1, 2)), wild(pick(0, 0, 0, 1)), pick(NULL, jumble(2, 'a', 'b'), jumble(2, '1', '-', ' ')),
       pick(NULL, -2, -1, 0, 1, 2, 33),
       pick('true', 'f', 'tr', 'yes', '', '-0', '0.1', '16777217', '0.123456789012345678', '2024-03-31T02:30:00',
            '2024-03-01 10:00:00.25Z', '2024-03-01T10:00:00-03:30', '2024-03-01 10:00:00+16', '2024-03-01',
            '2024-03-01 10:00:00+02', 'A0EEBC99-9c0b-4ef8-bb6d-6bb9bd380a11', 'g0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'),
       any_array('1', '2', '33', id::text, pick('NULL', '-1', '-1'))::int[], any_array('1', '2', (id % 40)::text)::int[],
       any_array('a', 'ab', '""', '0', 'a-long-word-1', 'a-long-word-2', pick('NULL', '1', '1'))::text[],
       any_array('a', 'b')::varchar[], any_array('a', '"a "', 'b')::char(3)[],
       any_array('1', '1.0', '1e40', 'NaN')::numeric[], any_array('0', '-0', 'NaN', '0.1')::real[],
       any_array('1 day', '24 h', '1 s')::interval[], any_array('low', 'high')::mood[],
       any_array('1', '1.0', '[]', 'NULL')::jsonb[], any_array('t', 'f')::bool[]
FROM generate_series(1, 300) id;
UPDATE twin SET j = (repeat('[{"a": ', 120) || round(1, id) || repeat('}]', 120))::jsonb WHERE id < 3;
CALL make_holo();
SET timezone = 'Europe/Berlin';

SELECT * FROM compare($$
    j «->¦->>¦-> 'a' ->¦-> 'b' ->>» «'a'¦''¦'cc'¦name¦0¦n»
    «coalesce(j ->> 'a', 'none')¦j ->> 'b' = 'true'¦(j ->> 'c')::numeric¦'{"a": "b"}'::jsonb ->> name»
    j «#>¦#>>» «'{}'¦'{a}'¦'{a,0}'¦'{-1,b}'¦'{0,NULL}'¦'{" 1"}'¦texts¦ARRAY[name, 'a']»
    «j['a']¦j[0]¦j[n]['a']¦j[name][-1]¦j[1 / n]¦jsonb_extract_path_text(j, 'a', 'b')»
    k::«int2¦int¦int8¦numeric¦float4¦float8¦bool¦text»
    «j::text¦jsonb_typeof(j)¦jsonb_array_length(j)¦j IN ('1', '[1, "a"]')»
    j «@>¦<@¦=¦<>¦<¦>=» «k¦(j -> 'a')¦j¦'1'¦'[1]'¦'[[1], "a"]'¦'{"a": 1}'¦'{"a": {}}'»
    j «? 'a'¦? name¦?| '{a,NULL,cc}'¦?& '{a,NULL,b}'¦?| texts¦?& texts»
    word::«bool¦float4¦float8¦uuid¦timestamptz¦timestamp¦date»
$$);
SELECT * FROM compare($$
    ints «@>¦<@¦&&¦=¦<» «more¦ints¦'{}'¦'{1,2}'¦'{1,NULL}'¦ARRAY[n, 1]¦'{1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,33}'»
    texts «@>¦<@¦&&¦=¦>» «'{a-long-word-1}'¦'{a,ab,""}'¦ARRAY[name]¦names::text[]»
    «codes @> '{a}'¦numbers && '{1.00}'¦reals <@ '{0,NaN}'¦spans @> '{1 day}'¦moods = '{low}'¦documents @> '{1.00}'¦flags <@ '{t}'»
    «n¦2¦n::int8» «=¦<>¦<» «ANY¦ALL» (ints)
    «name = ANY (texts)¦'a' = ANY (names)¦name > ALL (texts)¦'a' = ANY (codes)¦n = ANY (numbers)¦0 = ALL (reals)¦k = ANY (documents)¦'low' <> ALL (moods)»
    «ints¦texts¦numbers¦reals¦spans¦flags»«[1]¦[n]¦[2][n]»
    «ints[1 / n]¦texts[cardinality(texts)]¦array_ndims(ints)»
    array_«length¦lower¦upper»(ints, n)
    «ARRAY[n, NULL, id]¦ARRAY[numbers[1], 2]¦ARRAY[reals[1]]¦ARRAY[spans[n]]¦ARRAY[j]¦ARRAY[flags[1], true]»
$$);

SELECT key, first_difference(rows_of(format(query, key, 'twin')), rows_of(format(query, key, 'subject'))),
       left(min(rows_of(format(query, key, 'twin'))::text), 7) <> '{"ERROR'
FROM unnest('{j, k, j -> ''a'', ints, texts, codes, numbers, reals, spans, documents}'::text[]) key,
     unnest(ARRAY['SELECT min(id), count(*) FROM %2$s GROUP BY %1$s',
                  'SELECT count(DISTINCT %s) FROM %s',
                  'SELECT a.id, b.id FROM (SELECT id, %s AS key FROM %s) a JOIN (SELECT id, %1$s AS key FROM %2$s) b USING (key) WHERE a.id < 50',
                  'SELECT id, rank() OVER (ORDER BY %s) FROM %s']) query
GROUP BY 1, 2 ORDER BY 1, 2;
