-- A writable foreign table changes as its heap twin does.
\i sql/storage_twins.sql
\i sql/foreign_server.sql
CREATE TABLE h (
    id int NOT NULL, n int DEFAULT 7 CHECK (n < 1000), note text,
    twice int GENERATED ALWAYS AS (n * 2) STORED);
CREATE FOREIGN TABLE t (
    id int NOT NULL, n int DEFAULT 7 CHECK (n < 1000), note text,
    twice int GENERATED ALWAYS AS (n * 2) STORED) SERVER lake OPTIONS (path 'writes/');
CREATE TABLE other AS SELECT i % 50 AS id, i AS k FROM generate_series(1, 100) i;

SELECT pg_temp.twins($$INSERT INTO @ SELECT i, i % 100, md5(i::text) FROM generate_series(1, 5000) i$$);
SELECT pg_temp.twins($$INSERT INTO @ (id, note)
    SELECT 0, string_agg(md5(i::text), '') FROM generate_series(1, 3000) i$$);
SELECT holo.flush('t');
SELECT pg_temp.twins($$INSERT INTO @ SELECT id + 5000, n, note FROM @ WHERE id < 500$$);
SELECT pg_temp.twins($$INSERT INTO @ VALUES (-1) ON CONFLICT DO NOTHING$$);
SELECT pg_temp.agree();

-- Constraints hold, though PostgreSQL leaves them to the wrapper.
SELECT pg_temp.twins(statement) FROM unnest(ARRAY[
    'INSERT INTO @ VALUES (NULL)', 'INSERT INTO @ VALUES (1, 1000)',
    'UPDATE @ SET id = NULL WHERE id = 3', 'UPDATE @ SET n = n + 950']) statement;

-- Updates and deletes, of cold rows and new ones, through either kind of scan.
CREATE FUNCTION pg_temp.change(step int) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT pg_temp.twins(replace(statement, '#', step::text)) FROM unnest(ARRAY[
        'UPDATE @ SET n = n + 1 WHERE id % 10 = #',
        'UPDATE @ SET n = # FROM other WHERE other.id = @.id',
        'UPDATE @ a SET note = b.note FROM @ b WHERE b.id = a.id + 1 AND a.id BETWEEN 1 AND 20',
        'DELETE FROM @ USING other WHERE other.id * 20 + # = @.id',
        'WITH gone AS (DELETE FROM @ WHERE id % 97 = # RETURNING *)
         INSERT INTO @ SELECT id + 10000, n, note FROM gone']) statement
    UNION ALL SELECT pg_temp.agree()
$$;
SELECT pg_temp.change(1);
SET holo.enable_vectorized = off;
SELECT pg_temp.change(2);
RESET holo.enable_vectorized;
INSERT INTO t VALUES (-2, 4, 'x') RETURNING *, tableoid::regclass;
UPDATE t SET n = 5 WHERE id = -2 RETURNING *, tableoid::regclass, t;
DELETE FROM t WHERE id = -2 RETURNING *, tableoid::regclass;

-- Rollbacks.
BEGIN;
DELETE FROM t WHERE id < 100;
SAVEPOINT step;
TRUNCATE t;
SELECT count(*) FROM t;
ROLLBACK TO step;
SELECT min(id) FROM t;
ROLLBACK;
SELECT pg_temp.agree();

-- Triggers see and change the same rows.
CREATE TABLE fired (name text, event text);
CREATE FUNCTION note_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO fired VALUES (TG_TABLE_NAME, concat_ws(' ', TG_WHEN, TG_OP, OLD.id, OLD.n, NEW.id, NEW.n));
    IF TG_OP = 'DELETE' THEN
        RETURN CASE WHEN OLD.id <> 205 THEN OLD END;
    END IF;
    NEW.n := NEW.n + 1;
    RETURN CASE WHEN NEW.id <> 204 THEN NEW END;
END $$;
SELECT pg_temp.twins(format('CREATE TRIGGER %1$s_row %1$s INSERT OR UPDATE OR DELETE ON @
    FOR EACH ROW EXECUTE FUNCTION note_row()', moment)) FROM unnest('{before,after}'::text[]) moment;
SELECT pg_temp.twins('UPDATE @ SET n = 1 WHERE id BETWEEN 200 AND 210');
SELECT pg_temp.twins('DELETE FROM @ WHERE id BETWEEN 204 AND 207');
SELECT pg_temp.twins($$COPY @ (id) FROM PROGRAM 'seq 203 206'$$);
SELECT pg_temp.twins('DROP TRIGGER before_row ON @');
SELECT pg_temp.twins($$COPY @ (id) FROM PROGRAM 'seq 20000 23000'$$);
SELECT pg_temp.agree(), pg_temp.agree($$SELECT event FROM fired WHERE name = '@'$$);
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DELETE FROM %I WHERE id = %s', TG_TABLE_NAME, OLD.id + TG_ARGV[0]::int);
    RETURN NEW;
END $$;
SELECT pg_temp.twins(format('CREATE OR REPLACE TRIGGER meddle BEFORE UPDATE ON @
           FOR EACH ROW EXECUTE FUNCTION meddle(%s)', distance)),
       pg_temp.twins('UPDATE @ SET n = 0 WHERE id IN (304, 305)') FROM generate_series(0, 1) distance;
DROP FUNCTION note_row, meddle CASCADE;

-- COPY in, as segments too, and out.
SELECT pg_temp.twins($$COPY @ (id, note) FROM PROGRAM 'seq -f %.0f,loaded 30001 40000' CSV$$);
SELECT pg_temp.twins($$COPY @ (id, n) FROM PROGRAM 'seq -f 1,%.0f 1 5000' CSV$$);
SELECT pg_temp.twins($$COPY @ (n) FROM PROGRAM 'seq 1 5'$$);
SELECT pg_temp.agree();
CREATE FOREIGN TABLE small (a int, b text, c int GENERATED ALWAYS AS (a + 1) STORED) SERVER lake;
COPY small FROM PROGRAM 'seq -f %.0f,x 1 2' CSV;
COPY small TO STDOUT;
COPY small (b) TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE (b));

-- Cursors.
BEGIN;
DECLARE plain CURSOR FOR SELECT a FROM small;
DECLARE locking CURSOR FOR SELECT a FROM small ORDER BY a DESC FOR UPDATE;
FETCH plain;
UPDATE small SET b = b || 'y' WHERE CURRENT OF plain;
UPDATE small SET b = b || 'z' WHERE CURRENT OF plain RETURNING *;
FETCH locking;
DELETE FROM small WHERE CURRENT OF locking RETURNING *;
COMMIT;
TABLE small;

-- The engine takes the scans, and the planner knows their size.
SELECT holo.flush('t');
SET holo.enable_vectorized = require;
EXPLAIN (COSTS OFF) SELECT n, count(*) FROM t WHERE id > 5 GROUP BY 1;
EXPLAIN (COSTS OFF) SELECT note FROM t ORDER BY id LIMIT 3;
EXPLAIN (COSTS OFF) UPDATE t SET n = 1 WHERE id = 5;
RESET holo.enable_vectorized;
SELECT pg_temp.agree('SELECT n, count(*), max(note) FROM @ WHERE id > 5 GROUP BY 1'),
       pg_temp.agree('SELECT id FROM @ ORDER BY id DESC LIMIT 3'),
       pg_temp.agree('SELECT k, (SELECT count(*) FROM @ WHERE n = k) FROM other'),
       pg_temp.agree('SELECT * FROM other LEFT JOIN LATERAL (SELECT k AS j, n FROM @ WHERE id = 9) x ON n > k');
CREATE FUNCTION pg_temp.estimate(query text) RETURNS float LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    RETURN plan -> 0 -> 'Plan' ->> 'Plan Rows';
END $$;
SELECT pg_temp.estimate('TABLE t') / count(*) BETWEEN 0.8 AND 1.25 FROM h;
SELECT pg_temp.error('ANALYZE @');
SELECT pg_temp.estimate('SELECT FROM t WHERE n = 7') / count(*) BETWEEN 0.8 AND 1.25 FROM h WHERE n = 7;
ANALYZE t, h;
SELECT pg_temp.agree($$SELECT attname, null_frac, n_distinct FROM pg_stats WHERE tablename = '@'$$),
       pg_temp.agree($$SELECT reltuples FROM pg_class WHERE relname = '@'$$);
SET default_statistics_target = 5;
ANALYZE t;
SELECT most_common_vals::text LIKE '{7%', (SELECT reltuples = count(*) FROM h) FROM pg_stats, pg_class
WHERE tablename = 't' AND attname = 'n' AND relname = 't';
SELECT pg_temp.twins('TRUNCATE @'), pg_temp.agree();
