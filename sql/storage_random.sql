-- A seeded series of changes, DDL and upkeep on a holo table and its heap twin. It prints only
-- differences. For other series, run it in psql with -v seed=N -v steps=N.
\i sql/storage_twins.sql
\set ECHO none
\if :{?seed} \else \set seed 1 \endif
\if :{?steps} \else \set steps 400 \endif

CREATE TABLE t (id int PRIMARY KEY, n int, s text, x numeric) USING holo;
CREATE TABLE h (LIKE t INCLUDING ALL) USING heap;
CREATE INDEX ON t (n);

CREATE FUNCTION pg_temp.check_both(statement text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    outcome text := CASE WHEN statement ^@ 'SELECT' THEN pg_temp.agree(statement)
                         ELSE pg_temp.twins(statement) END;
BEGIN
    IF outcome ^@ 'DIFFERS' THEN
        RAISE WARNING '%: %', statement, outcome;
    END IF;
END $$;

CREATE FUNCTION pg_temp.statements(seed int, steps int) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    shared text[] := ARRAY[
        'INSERT INTO @ SELECT i, i % 50, i, i / 8.0 FROM generate_series($a, $a + $b) i ON CONFLICT DO NOTHING',
        'INSERT INTO @ SELECT i, $b FROM generate_series($a, $a + $b) i ON CONFLICT (id) DO UPDATE SET x = @.x + 1',
        'INSERT INTO @ SELECT i FROM generate_series($a, $a + 3) i',
        'UPDATE @ SET x = $b WHERE id % 7 = $b % 7',
        'UPDATE @ SET x = NULL WHERE id = $a',
        'UPDATE @ SET n = n + 1 WHERE id BETWEEN $a AND $a + $b',
        'UPDATE @ SET s = (SELECT string_agg(md5(i::text), '''') FROM generate_series(1, $b) i) WHERE id % 500 = $a % 500',
        'DELETE FROM @ WHERE id BETWEEN $a AND $a + $b',
        'DELETE FROM @ WHERE n = $b % 50',
        'SELECT * FROM @ WHERE id BETWEEN $a AND $a + 30 FOR SHARE',
        'SELECT * FROM @',
        'SELECT * FROM @ WHERE n = $b % 50',
        'SELECT count(*), sum(x), max(s) FROM @',
        'SELECT n, sum(id) FROM @ GROUP BY n'];
    anywhere text[] := ARRAY[
        'DO $d$ BEGIN PERFORM holo.flush(''t''); EXCEPTION WHEN object_in_use THEN END $d$',
        'DO $d$ BEGIN PERFORM holo.compact(''t''); EXCEPTION WHEN object_in_use THEN END $d$',
        'DELETE FROM t WHERE id >= 5000; DELETE FROM h WHERE id >= 5000;
         COPY t (id) FROM PROGRAM ''seq 5000 $c''; COPY h (id) FROM PROGRAM ''seq 5000 $c''',
        'SET enable_seqscan = off', 'RESET enable_seqscan'];
    rarely text[] := ARRAY[
        'ALTER TABLE t ADD IF NOT EXISTS y int DEFAULT $b; ALTER TABLE h ADD IF NOT EXISTS y int DEFAULT $b',
        'ALTER TABLE t DROP IF EXISTS y; ALTER TABLE h DROP IF EXISTS y',
        'ALTER TABLE t SET (clustering_key = ''n desc, s'')', 'ALTER TABLE t RESET (clustering_key)',
        'CREATE UNIQUE INDEX IF NOT EXISTS t_key ON t (x, id)', 'DROP INDEX IF EXISTS t_key',
        'CLUSTER t USING t_pkey', 'REINDEX TABLE t', 'ANALYZE t', 'TRUNCATE t, h'];
    outside text[] := ARRAY['BEGIN; SAVEPOINT s', 'VACUUM t', 'VACUUM FREEZE t', 'VACUUM FULL t'];
    inside text[] := ARRAY['COMMIT', 'ROLLBACK', 'SAVEPOINT s', 'ROLLBACK TO s'];
    is_inside bool := false;
    dice int[];
    choices text[];
    statement text;
BEGIN
    FOR step IN 1 .. steps LOOP
        dice := ARRAY(SELECT hashint8extended(step * 4 + i, seed) & 1048575 FROM generate_series(0, 3) i);
        choices := CASE WHEN dice[1] % 20 < 12 THEN shared WHEN dice[1] % 20 < 16 THEN anywhere
                        WHEN dice[1] % 20 < 17 THEN rarely WHEN is_inside THEN inside ELSE outside END;
        statement := choices[1 + dice[2] % cardinality(choices)];
        is_inside := statement ^@ 'BEGIN' OR is_inside AND statement NOT IN ('COMMIT', 'ROLLBACK');
        statement := replace(replace(replace(statement, '$a', (dice[3] % 4000)::text),
                                     '$b', (dice[4] % 600)::text), '$c', (5000 + dice[3] % 5 * 3000)::text);
        RETURN NEXT CASE WHEN choices = shared
                         THEN format('DO $d$ BEGIN PERFORM pg_temp.check_both(%L); END $d$', statement)
                         ELSE statement END;
    END LOOP;
    IF is_inside THEN
        RETURN NEXT 'COMMIT';
    END IF;
END $$;

SELECT pg_temp.statements(:seed, :steps) \gexec
SELECT pg_temp.agree() ^@ 'same';
DROP TABLE t, h;
