\set ECHO none
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;

-- Runs a statement on the holo table t and on its heap twin h, each standing for @. Gives the
-- outcome if both agree: the number of rows, or the SQLSTATE.
CREATE FUNCTION pg_temp.outcome(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    rows bigint;
BEGIN
    EXECUTE statement;
    GET DIAGNOSTICS rows = ROW_COUNT;
    RETURN rows || ' rows';
EXCEPTION WHEN OTHERS THEN
    RETURN 'error ' || SQLSTATE;
END $$;

CREATE FUNCTION pg_temp.twins(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    holo text := pg_temp.outcome(replace(statement, '@', 't'));
    heap text := pg_temp.outcome(replace(statement, '@', 'h'));
BEGIN
    RETURN CASE WHEN holo = heap THEN holo ELSE format('DIFFERS: %s, but heap %s', holo, heap) END;
END $$;

-- Compares a query's rows on the two.
CREATE FUNCTION pg_temp.agree(query text DEFAULT 'TABLE @') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    digest text := 'SELECT count(*) AS rows, sum(hashtextextended(q::text, 0)) FROM (%s) q';
    holo record;
    heap record;
BEGIN
    EXECUTE format(digest, replace(query, '@', 't')) INTO holo;
    EXECUTE format(digest, replace(query, '@', 'h')) INTO heap;
    RETURN CASE WHEN holo::text = heap::text THEN format('same %s rows', holo.rows)
                ELSE format('DIFFERS: %s, but heap %s', holo, heap) END;
END $$;
\set ECHO all
