-- Fields of jsonb: the heap's answers.
\set ECHO none
\i sql/expr_twins.sql
\set ECHO all
CREATE FUNCTION wild(depth int) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    IF depth = 0 THEN
        RETURN pick('null', 'true', 'false', '[]', '[1, "a"]', '{}', '-0.50', '1e30', '1e-50',
                    to_jsonb(any_from(0, 99999)), to_jsonb(jumble(5, 'a', 'я', '"')));
    END IF;
    RETURN (SELECT jsonb_object_agg(jumble(pick(1, 6), 'a', 'b', 'c'), wild(any_from(0, depth - 1)::int))
            FROM generate_series(1, pick(0, 2, 5, 5, 45)));
END $$;
CREATE TABLE twin (id int, j jsonb, name text);
INSERT INTO twin
SELECT id, wild(pick(0, 1, 1, 2)), pick(NULL, jumble(2, 'a', 'b')) FROM generate_series(1, 300) id;
CALL make_holo();

SELECT * FROM compare($$
    j «->¦->>¦-> 'a' ->¦-> 'b' ->>» «'a'¦''¦'cc'¦name»
    «coalesce(j ->> 'a', 'none')¦j ->> 'b' = 'true'¦(j ->> 'c')::numeric¦'{"a": "b"}'::jsonb ->> name»
$$);
