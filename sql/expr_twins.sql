-- What the expr_* suites share. Each fills a heap table `twin`, which has a column `id` counting
-- from 1, calls make_holo(), and lists expressions for compare(). Only differences are shown.
SET client_min_messages = warning;
SET jit = off;
SET plan_cache_mode = force_generic_plan;
SET extra_float_digits = 1;
SELECT setseed(0.25) \gset

CREATE FUNCTION pick(VARIADIC choices anycompatiblearray) RETURNS anycompatible LANGUAGE plpgsql AS $$
BEGIN
    RETURN choices[1 + floor(random() * cardinality(choices))];
END $$;

CREATE FUNCTION any_from(low float8, high float8) RETURNS bigint LANGUAGE sql
    AS 'SELECT floor(low + random() * (high - low + 1))::bigint';

-- Up to `most` of the pieces, at random.
CREATE FUNCTION jumble(most int, VARIADIC pieces text[]) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(pick(VARIADIC pieces), ''), '')
    FROM generate_series(1, any_from(0, most))
$$;

-- The first two thirds of the rows go into a segment each, and the rest stay in the memtable.
CREATE PROCEDURE make_holo() LANGUAGE plpgsql AS $$
DECLARE
    third int := (SELECT count(*) / 3 FROM twin);
BEGIN
    CREATE TABLE subject (LIKE twin) USING holo;
    CREATE UNIQUE INDEX ON twin (id);
    FOR part IN 0..2 LOOP
        INSERT INTO subject SELECT * FROM twin WHERE least((id - 1) / third, 2) = part ORDER BY id;
        COMMIT;
        IF part < 2 THEN
            PERFORM holo.flush('subject');
            COMMIT;
        END IF;
    END LOOP;
END $$;

-- The rows of a query as text, in order, or else its error.
CREATE FUNCTION rows_of(query text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    row record;
    rows text[] := '{}';
BEGIN
    FOR row IN EXECUTE query LOOP
        rows := rows || record_out(row)::text;
    END LOOP;
    RETURN ARRAY(SELECT r FROM unnest(rows) r ORDER BY r COLLATE "C");
EXCEPTION WHEN OTHERS THEN
    RETURN ARRAY[format('ERROR %s: %s', SQLSTATE, SQLERRM)];
END $$;

CREATE FUNCTION answers(source text, expression text, condition text) RETURNS text[]
    RETURN rows_of(format('SELECT id, %s FROM %s WHERE %s', expression, source, condition));

CREATE FUNCTION first_difference(expected text[], actual text[]) RETURNS text
    RETURN (SELECT format('heap %s, holo %s', e, a) FROM unnest(expected, actual) pairs (e, a)
            WHERE expected <> actual AND e IS DISTINCT FROM a LIMIT 1);

-- The rows for which an expression fails on the heap, each with its error's code.
CREATE FUNCTION failures(expression text) RETURNS TABLE (row_id int, code text)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION failure(int) RETURNS text LANGUAGE plpgsql AS %L',
                   format('BEGIN PERFORM %s FROM twin WHERE id = $1; RETURN NULL;
                           EXCEPTION WHEN OTHERS THEN RETURN SQLSTATE; END', expression));
    RETURN QUERY EXECUTE 'SELECT * FROM (SELECT id, failure(id) FROM twin OFFSET 0) s
                          WHERE failure IS NOT NULL';
END $$;

-- Rows that fail must raise the heap's error when they are selected, and none when they are not.
CREATE FUNCTION difference(expression text, levels text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    sound text := 'true';
    conditions text[] := '{}';
    expected text[] := answers('twin', expression, sound);
    condition text;
    level text;
    found text;
BEGIN
    IF expected[1] LIKE 'ERROR%' THEN
        WITH failed AS MATERIALIZED (SELECT * FROM failures(expression))
        SELECT (SELECT format('id <> ALL (%L)', array_agg(row_id)) FROM failed),
               array_agg('id = ' || sample)
        INTO sound, conditions
        FROM (SELECT unnest(ARRAY[min(row_id), max(row_id)]) FROM failed GROUP BY code) s (sample);
        expected := answers('twin', expression, sound);
    END IF;
    IF expected = '{}' OR expected[1] LIKE 'ERROR%' THEN
        found := 'always fails';
    END IF;
    FOREACH level IN ARRAY levels LOOP
        PERFORM set_config('holo.simd', level, true);
        found := coalesce(first_difference(expected, answers('subject', expression, sound)), found);
    END LOOP;
    IF expected[1] ~ '^\(\d+,[tf]\)$' THEN
        conditions := conditions || format('CASE WHEN %s THEN %s END', sound, expression);
    END IF;
    FOREACH condition IN ARRAY conditions LOOP
        found := coalesce(first_difference(answers('twin', expression, condition),
                                           answers('subject', expression, condition)), found);
    END LOOP;
    RETURN found;
END $$;

-- Each line of the list is an expression. «a¦b» in it stands for a, and then for b.
CREATE FUNCTION expand(list text) RETURNS SETOF text LANGUAGE sql AS $$
    WITH RECURSIVE forms (form) AS (
        SELECT trim(line) FROM string_to_table(list, E'\n') line WHERE trim(line) <> ''
        UNION ALL
        SELECT overlay(form PLACING choice FROM strpos(form, choices) FOR length(choices))
        FROM forms, substring(form FROM '«[^»]*»') choices,
             string_to_table(trim(choices, '«»'), '¦') choice)
    SELECT form FROM forms WHERE form NOT LIKE '%«%'
$$;

CREATE FUNCTION compare(list text, levels text[] DEFAULT '{avx512}')
RETURNS TABLE (expression text, difference text) LANGUAGE sql AS $$
    WITH results AS MATERIALIZED (SELECT e, difference(e, levels) d FROM expand(list) e)
    SELECT e, d FROM results WHERE d IS NOT NULL
    UNION ALL
    SELECT count(*) || ' expressions', count(*) FILTER (WHERE d IS NULL) || ' agree' FROM results
$$;

\set each_simd '''{portable,avx2,avx512}'''
\pset format unaligned
\pset tuples_only on
\pset fieldsep ': '
SET holo.enable_vectorized = require;
