-- The size of a table, with its indexes and TOAST, while and after each key is overwritten 20
-- times, over its size when freshly loaded. Run it with psql on a server with default upkeep.
-- Variables: rows (100000), and only (a pattern for "shape/method").
\set ON_ERROR_STOP on
\if :{?rows} \else \set rows 100000 \endif
\if :{?only} \else \set only . \endif
SET client_min_messages = warning;
SET synchronous_commit = off;

CREATE TEMP TABLE shapes (shape text, count int, payload text, key text);
INSERT INTO shapes VALUES
    ('narrow', :rows, $$'state ' || (id + $1) % 10$$, 'PRIMARY KEY'),
    ('hashes', :rows, $$md5(id || ':' || $1) || md5($1 || ':' || id)$$, 'PRIMARY KEY'),
    ('unindexed', :rows, $$md5(id || ':' || $1)$$, ''),
    ('toasted', :rows / 100,
     $$(SELECT string_agg(md5(id || ':' || $1 || ':' || i), '') FROM generate_series(1, 128) i)$$,
     'PRIMARY KEY');

CREATE TEMP TABLE results (
    shape text, method text, fresh_kb bigint, writing_s numeric, peak numeric, at_end numeric,
    after_10s numeric, after_20s numeric, table_alone numeric, ids numeric);

CREATE FUNCTION pg_temp.top_block() RETURNS numeric LANGUAGE plpgsql
    AS $$ BEGIN RETURN (SELECT max((ctid::text::point)[0]) + 1 FROM overwritten); END $$;

CREATE PROCEDURE pg_temp.rest(seconds int) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1 .. seconds * 10 LOOP
        PERFORM pg_sleep(0.1);
        COMMIT;
    END LOOP;
END $$;

-- Batches and single rows go through the keys in a scattered order.
CREATE PROCEDURE pg_temp.measure(s shapes, method text) LANGUAGE plpgsql AS $$
DECLARE
    batch int := CASE method WHEN 'whole' THEN s.count WHEN 'batch' THEN s.count / 100 ELSE 1 END;
    keys text := format('SELECT (i * 7919::bigint %% %s)::int id FROM generate_series($2, $3) i', s.count);
    inserting text := format('INSERT INTO overwritten SELECT id, $1, %s FROM (%s) k', s.payload, keys);
    updating text := format('UPDATE overwritten SET version = $1, payload = %s', s.payload);
    fresh numeric;
    fresh_table numeric;
    result results := ROW(s.shape, method);
    start timestamptz;
BEGIN
    EXECUTE format('CREATE TABLE overwritten (id int %s, version int, payload text) USING holo', s.key);
    EXECUTE inserting || ' ORDER BY id' USING 0, 1, s.count;
    COMMIT;
    WHILE (SELECT memtable_bytes > 0 FROM holo.tables WHERE relation = 'overwritten'::regclass) LOOP
        PERFORM holo.compact('overwritten');
        COMMIT;
    END LOOP;
    fresh := pg_total_relation_size('overwritten');
    fresh_table := pg_table_size('overwritten');
    result.ids := pg_temp.top_block();
    start := clock_timestamp();
    FOR version IN 1 .. 20 LOOP
        FOR low IN 1 .. s.count BY batch LOOP
            EXECUTE CASE method
                WHEN 'whole' THEN updating
                WHEN 'single' THEN updating || format(' WHERE id = $2 * 7919::bigint %% %s', s.count)
                ELSE inserting || ' ON CONFLICT (id) DO UPDATE SET version = $1, payload = excluded.payload'
            END USING version, low, low + batch - 1;
            COMMIT;
            IF low % 100 = 1 THEN
                result.at_end := round(pg_total_relation_size('overwritten') / fresh, 2);
                result.peak := greatest(result.peak, result.at_end);
            END IF;
        END LOOP;
    END LOOP;
    result.writing_s := round(extract(epoch FROM clock_timestamp() - start), 1);
    CALL pg_temp.rest(10);
    result.after_10s := round(pg_total_relation_size('overwritten') / fresh, 2);
    CALL pg_temp.rest(10);
    result.after_20s := round(pg_total_relation_size('overwritten') / fresh, 2);
    result.table_alone := round(pg_table_size('overwritten') / fresh_table, 2);
    result.ids := round(pg_temp.top_block() / result.ids, 1);
    result.fresh_kb := fresh / 1024;
    INSERT INTO results VALUES (result.*);
    DROP TABLE overwritten;
END $$;

SELECT format('CALL pg_temp.measure(%L, %L)', s, method)
FROM shapes s, unnest('{whole,batch,single}'::text[]) method
WHERE shape || '/' || method ~ :'only' AND (key <> '' OR method = 'whole') \gexec
TABLE results;
