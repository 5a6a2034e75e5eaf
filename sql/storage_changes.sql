-- Every kind of change, on rows in the memtable and in segments, against a heap twin.
\i sql/storage_twins.sql

CREATE TABLE t (id int PRIMARY KEY, n bigint, s text) USING holo;
CREATE TABLE h (LIKE t INCLUDING ALL) USING heap;
SELECT pg_temp.agree(), holo.flush('t'), holo.compact('t');

SELECT pg_temp.twins('INSERT INTO @ SELECT i, i % 7, md5(i::text) FROM generate_series(1, 6000) i');
SELECT pg_temp.twins('UPDATE @ SET n = -n WHERE id % 10 = 0');
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 17 = 0');
SELECT pg_temp.agree();
SELECT holo.flush('t');
SELECT pg_temp.agree();

-- Flushed rows
SELECT pg_temp.twins('UPDATE @ SET s = NULL WHERE id % 5 = 1');
SELECT pg_temp.twins('UPDATE @ SET id = -id WHERE id BETWEEN 100 AND 200');
SELECT pg_temp.twins('DELETE FROM @ WHERE n = 3');
SELECT pg_temp.twins('INSERT INTO @ VALUES (2, 0, NULL)');
SELECT pg_temp.twins('INSERT INTO @ SELECT i, 1, NULL FROM generate_series(5900, 6100) i
                      ON CONFLICT (id) DO UPDATE SET n = @.n + 100');
SELECT pg_temp.twins('INSERT INTO @ SELECT i FROM generate_series(1, 50) i ON CONFLICT DO NOTHING');
SELECT pg_temp.twins('INSERT INTO @ VALUES (4000), (4000) ON CONFLICT (id) DO UPDATE SET n = 0');
SELECT pg_temp.twins('MERGE INTO @ USING generate_series(3000, 3100) i ON id = i
                      WHEN MATCHED AND i % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET n = 9
                      WHEN NOT MATCHED THEN INSERT VALUES (i)');
SELECT pg_temp.twins('SELECT * FROM @ WHERE id < 20 FOR UPDATE');
SELECT pg_temp.agree();

-- Rollback and savepoints
BEGIN;
SELECT pg_temp.twins('DELETE FROM @');
SELECT pg_temp.agree();
ROLLBACK;
BEGIN;
SELECT pg_temp.twins('UPDATE @ SET n = 1000 WHERE id < 1000');
SAVEPOINT a;
SELECT pg_temp.twins('DELETE FROM @ WHERE id < 2000');
SELECT holo.flush('t');
SELECT pg_temp.agree();
ROLLBACK TO a;
SELECT pg_temp.twins('UPDATE @ SET n = n + 1 WHERE id < 1500');
COMMIT;
SELECT pg_temp.agree();

-- Each way of reading agrees after each kind of upkeep.
CREATE INDEX ON t (n);
CREATE INDEX CONCURRENTLY ON t (s) WHERE s < '4';
CREATE FUNCTION pg_temp.all_ways() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    way text;
BEGIN
    FOREACH way IN ARRAY '{seqscan,indexscan,bitmapscan}'::text[] LOOP
        PERFORM set_config('enable_' || other, (other = way)::text, true)
           FROM unnest('{seqscan,indexscan,bitmapscan}'::text[]) other;
        RETURN NEXT concat_ws(', ', way, pg_temp.agree('SELECT * FROM @ WHERE id > -150'),
                              pg_temp.agree('SELECT n FROM @ WHERE n < 5'),
                              pg_temp.agree('SELECT * FROM @ WHERE s < ''3'''));
    END LOOP;
END $$;
SELECT pg_temp.all_ways();
VACUUM t;
SELECT pg_temp.all_ways();
SELECT holo.flush('t');
SELECT pg_temp.all_ways();
SELECT holo.compact('t');
SELECT pg_temp.all_ways();
VACUUM (FREEZE, ANALYZE) t;
SELECT pg_temp.all_ways();
SELECT reltuples = (SELECT count(*) FROM h), age(relfrozenxid) < 5 FROM pg_class WHERE relname = 't';
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 3 = 0');
VACUUM FULL t;
SELECT pg_temp.all_ways();
BEGIN;
SELECT pg_temp.twins('UPDATE @ SET n = n - 1 WHERE id % 4 = 0');
CLUSTER t USING t_pkey;
SELECT pg_temp.all_ways();
COMMIT;

-- Cursors
SELECT holo.flush('t');
SELECT pg_temp.twins('INSERT INTO @ VALUES (7000), (7001)');
BEGIN;
DECLARE c SCROLL CURSOR FOR SELECT id FROM t;
FETCH LAST FROM c;
FETCH BACKWARD 3 FROM c;
DELETE FROM t WHERE CURRENT OF c RETURNING id;
SELECT holo.compact('t');
FETCH FORWARD ALL FROM c;
ROLLBACK;
SELECT pg_temp.agree('SELECT * FROM @ TABLESAMPLE SYSTEM (100)');
SELECT pg_temp.agree('SELECT * FROM @ TABLESAMPLE BERNOULLI (100)');
SELECT pg_temp.agree('SELECT * FROM @ WHERE ctid = ANY (ARRAY(SELECT ctid FROM @))');

-- Columns come and go with no rewrite.
SELECT pg_temp.twins('ALTER TABLE @ ADD d int DEFAULT 9, ADD e text, DROP n');
SELECT pg_temp.twins('UPDATE @ SET d = NULL, e = s WHERE id % 2 = 0');
SELECT pg_temp.agree();
SELECT holo.compact('t');
SELECT pg_temp.agree();
SELECT pg_temp.twins('ALTER TABLE @ ALTER d TYPE numeric');
ALTER TABLE t SET ACCESS METHOD heap;
ALTER TABLE t SET ACCESS METHOD holo;
SELECT pg_temp.agree();

SELECT holo.flush('t');
BEGIN;
SELECT pg_temp.twins('TRUNCATE @');
SELECT pg_temp.twins('INSERT INTO @ VALUES (1)');
SELECT pg_temp.twins('TRUNCATE @');
SELECT pg_temp.twins('INSERT INTO @ VALUES (2)');
SELECT pg_temp.agree();
ROLLBACK;
SELECT pg_temp.agree();

-- Neither segments nor anchors take their shape from columns that are then rolled back.
BEGIN;
ALTER TABLE t DROP s;
SELECT holo.compact('t');
ROLLBACK;
BEGIN;
ALTER TABLE t ADD z int DEFAULT 5;
SAVEPOINT a;
SELECT holo.flush('t');
ROLLBACK TO a;
CREATE UNIQUE INDEX ON t (id, z);
SELECT count(*) FROM (SELECT FROM t FOR SHARE) locked;
ROLLBACK;
BEGIN;
CLUSTER t USING t_pkey;
SAVEPOINT a;
ALTER TABLE t DROP s;
SELECT holo.compact('t');
ROLLBACK TO a;
SELECT pg_temp.agree();
ROLLBACK;
SELECT pg_temp.twins('ALTER TABLE @ ADD z text DEFAULT ''seven'', ADD UNIQUE (id, z)');
SELECT pg_temp.twins('UPDATE @ SET d = 1');
SELECT pg_temp.agree();

-- What is refused
SELECT holo.flush('h');
SELECT holo.compact('t_pkey');
SELECT holo.flush(0);
CREATE ROLE regress_storage_stranger;
SET ROLE regress_storage_stranger;
SELECT holo.compact('t');
RESET ROLE;
DROP ROLE regress_storage_stranger;
DROP TABLE t, h;
