-- Compares a query on the tables of the schema "col" with the same query on their heap twins in
-- the schema "twin".
\set ECHO none
CREATE SCHEMA col;
CREATE SCHEMA twin;

-- The count and a digest of the rows, or the error. With ORDER BY, the digest covers the order.
CREATE FUNCTION outcome(query text, schema text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
    path text := current_setting('search_path');
BEGIN
    PERFORM set_config('search_path', schema || ', public', true);
    EXECUTE format(
        'WITH q AS MATERIALIZED (%s)
         SELECT count(*) || '' rows, '' || coalesce(sum(hashtext(line || %s)), 0)
         FROM unnest(ARRAY(SELECT q::text FROM q)) WITH ORDINALITY lines (line, place)',
        query, CASE WHEN query ~ 'ORDER BY[^)]*$' THEN 'place' ELSE '''''' END)
    INTO result;
    PERFORM set_config('search_path', path, true);
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ': ' || SQLERRM;
END $$;

-- What heap gave, if holo gave the same under every one of the settings.
CREATE FUNCTION same(query text, mode text DEFAULT 'require') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    expected text := outcome(query, 'twin');
    actual text;
    variant text[];
BEGIN
    PERFORM set_config('holo.enable_vectorized', mode, true);
    FOREACH variant SLICE 1 IN ARRAY '{{avx512, 0}, {avx2, 1}, {portable, 0}}'::text[] LOOP
        PERFORM set_config('holo.simd', variant[1], true),
                set_config('holo.max_threads', variant[2], true);
        actual := outcome(query, 'col');
        IF actual <> expected THEN
            RETURN format('DIFFERS under %s: %s, not %s', variant, actual, expected);
        END IF;
    END LOOP;
    RETURN regexp_replace(expected, '^(\d+ rows), .*', '\1');
END $$;

-- Runs a statement on the holo tables and on their twins.
CREATE PROCEDURE on_both(statement text) LANGUAGE plpgsql AS $$
DECLARE
    path text := current_setting('search_path');
BEGIN
    PERFORM set_config('search_path', 'twin, public', true);
    EXECUTE replace(statement, 'USING holo', '');
    PERFORM set_config('search_path', 'col, public', true);
    EXECUTE statement;
    PERFORM set_config('search_path', path, true);
END $$;

SET jit = off;
SET work_mem = '64MB';
SET max_parallel_workers_per_gather = 0;
\pset format unaligned
\pset tuples_only on
\set ECHO all
