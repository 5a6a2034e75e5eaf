-- Deleting flushed rows by marks, against a heap twin.
\i sql/storage_twins.sql

CREATE TABLE t (id int PRIMARY KEY, n int, s text) USING holo;
CREATE TABLE h (LIKE t INCLUDING ALL) USING heap;
CREATE FUNCTION pg_temp.anchor_pages() RETURNS bigint LANGUAGE sql
    AS $$ SELECT anchor_bytes / 8192 FROM holo.tables WHERE relation = 't'::regclass $$;
CREATE FUNCTION pg_temp.all_agree() RETURNS text LANGUAGE plpgsql SET enable_seqscan = on AS $$
DECLARE
    scanned text := pg_temp.agree();
BEGIN
    SET LOCAL enable_seqscan = off;
    RETURN concat_ws(', ', scanned, pg_temp.agree('SELECT * FROM @ WHERE id > -1000000'));
END $$;

-- A load, a flushed run with gaps and HOT chains, and some rows in the memtable
SELECT pg_temp.twins($$COPY @ (id, n) FROM PROGRAM 'seq -f %g,1 5000' (FORMAT csv)$$);
SELECT pg_temp.twins('INSERT INTO @ SELECT i, i % 7, i FROM generate_series(5001, 10000) i');
SELECT pg_temp.twins('DELETE FROM @ WHERE id > 5000 AND id % 13 = 0');
VACUUM t;
SELECT pg_temp.twins('UPDATE @ SET n = 0 WHERE id > 5000 AND id % 31 = 0');
SELECT holo.flush('t');
SELECT pg_temp.twins('INSERT INTO @ SELECT i, i % 7, i FROM generate_series(10001, 10500) i');

-- Rows of a block share a mark, and a second try takes the place of one that was rolled back.
BEGIN;
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 10 = 0');
SELECT pg_temp.all_agree(), pg_temp.anchor_pages() BETWEEN 1 AND 2;
SELECT pg_stat_get_xact_tuples_deleted('t'::regclass) = pg_stat_get_xact_tuples_deleted('h'::regclass);
ROLLBACK;
SELECT pg_temp.all_agree();
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 5 = 0');
SELECT pg_temp.all_agree(), pg_temp.anchor_pages() BETWEEN 1 AND 2;
SELECT * FROM holo.verify('t');

-- A deleted key is free, and one whose deletion was rolled back is not.
BEGIN;
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 100 = 1');
SELECT pg_temp.twins('INSERT INTO @ VALUES (101), (5)');
SAVEPOINT a;
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 100 = 2');
SELECT pg_temp.agree('SELECT id FROM @ WHERE id = 102');
ROLLBACK TO a;
SELECT pg_temp.twins('INSERT INTO @ VALUES (102)');
SELECT pg_temp.twins('UPDATE @ SET n = -1 WHERE id % 200 = 2');
SELECT pg_temp.twins('SELECT FROM @ WHERE id % 100 = 3 FOR UPDATE');
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 100 IN (2, 3, 4) AND id > 1000');
COMMIT;
SELECT pg_temp.all_agree();
SELECT * FROM holo.verify('t');

-- A cursor keeps the rows that a later command deletes.
BEGIN;
DECLARE earlier CURSOR FOR SELECT count(*) FROM t WHERE id < 100;
SELECT count(*) FROM h WHERE id < 100;
SELECT pg_temp.twins('DELETE FROM @ WHERE id < 100');
FETCH earlier;
COMMIT;

-- Statements that need more of a row than its id
SELECT pg_temp.twins('DELETE FROM @ USING generate_series(200, 400) i, (VALUES (1), (2)) twice WHERE id = i');
WITH holo AS (DELETE FROM t WHERE id % 50 = 6 RETURNING *), heap AS (DELETE FROM h WHERE id % 50 = 6 RETURNING *)
SELECT count(*), bool_and(holo IS NOT DISTINCT FROM heap) FROM holo FULL JOIN heap USING (id);
SELECT pg_temp.twins('WITH first AS (DELETE FROM @ WHERE id < 500 RETURNING id)
                      UPDATE @ SET n = 9 WHERE id < 600 AND (SELECT count(*) FROM first) > 0');
BEGIN;
DELETE FROM t WHERE id = 707 RETURNING xmax::text IN ('0', pg_current_xact_id()::text);
ROLLBACK;
SELECT pg_temp.all_agree();

-- A volatile condition sees each deletion as it happens.
CREATE FUNCTION pg_temp.left_in(relation regclass) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    rows bigint;
BEGIN
    EXECUTE format('SELECT count(*) FROM %s WHERE id BETWEEN 800 AND 850', relation) INTO rows;
    RETURN rows;
END $$;
BEGIN;
SELECT pg_temp.twins($$DELETE FROM @ WHERE CASE WHEN id BETWEEN 800 AND 850 THEN pg_temp.left_in('@') > 10 END$$);
ROLLBACK;

-- Triggers
CREATE TABLE log (relation name, rows bigint);
CREATE FUNCTION pg_temp.log_row() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN INSERT INTO log VALUES (TG_TABLE_NAME, OLD.id); RETURN OLD; END $$;
CREATE FUNCTION pg_temp.log_rows() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN INSERT INTO log SELECT TG_TABLE_NAME, sum(id) FROM gone; RETURN NULL; END $$;
CREATE FUNCTION pg_temp.delete_first() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF pg_trigger_depth() = 1 THEN
        EXECUTE format('DELETE FROM %I WHERE id = 1307', TG_TABLE_NAME);
    END IF;
    RETURN NULL;
END $$;
SELECT pg_temp.twins('CREATE TRIGGER x AFTER DELETE ON @ FOR EACH ROW EXECUTE FUNCTION pg_temp.log_row()');
SELECT pg_temp.twins('DELETE FROM @ WHERE id < 1100');
SELECT pg_temp.twins('CREATE OR REPLACE TRIGGER x AFTER DELETE ON @ REFERENCING OLD TABLE gone
                      EXECUTE FUNCTION pg_temp.log_rows()');
SELECT pg_temp.twins('DELETE FROM @ WHERE id < 1200');
SELECT relation, count(*), sum(rows) FROM log GROUP BY 1 ORDER BY 1;
SELECT pg_temp.twins('CREATE OR REPLACE TRIGGER x BEFORE DELETE ON @ EXECUTE FUNCTION pg_temp.delete_first()');
SELECT pg_temp.twins('DELETE FROM @ WHERE id < 1400');
SELECT pg_temp.twins('DROP TRIGGER x ON @');

-- Foreign keys, on both sides
CREATE TABLE t_child (id int REFERENCES t ON DELETE CASCADE) USING holo;
CREATE TABLE h_child (id int REFERENCES h ON DELETE CASCADE) USING heap;
SELECT pg_temp.twins('INSERT INTO @_child SELECT id FROM @, generate_series(1, 3) WHERE id < 1600');
SELECT holo.flush('t_child');
SELECT pg_temp.twins('DELETE FROM @ WHERE id BETWEEN 1500 AND 1700');
SELECT pg_temp.twins('INSERT INTO @_child VALUES (1699)');
SELECT pg_temp.agree('TABLE @_child');
DROP TABLE t_child, h_child;

-- Index builds, rewrites and upkeep with marks in place
BEGIN;
SELECT pg_temp.twins('DELETE FROM @ WHERE id > 5000 OR id % 2 = 0');
SELECT pg_temp.twins('CREATE UNIQUE INDEX ON @ ((id / 2))');
CLUSTER t USING t_pkey;
SELECT pg_temp.all_agree();
ROLLBACK;
SELECT pg_temp.twins('CREATE UNIQUE INDEX ON @ ((id / 2))');
VACUUM (FREEZE) t;
SELECT pg_temp.all_agree(), age(relfrozenxid) < 5 FROM pg_class WHERE relname = 't';
SELECT holo.compact('t');
SELECT pg_temp.all_agree(), pg_temp.anchor_pages();

-- Rows that lie in another order than their ids
ALTER TABLE t SET (clustering_key = 'n, s');
SELECT holo.compact('t');
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 3 = 0');
SELECT pg_temp.all_agree();
SELECT * FROM holo.verify('t');
SELECT holo.compact('t');
SELECT pg_temp.all_agree(), pg_temp.anchor_pages();

-- This transaction's own load, with a row that the command meets twice
BEGIN;
SELECT pg_temp.twins($$COPY @ (id, n) FROM PROGRAM 'seq -f %g,1 20001 25000' (FORMAT csv)$$);
SELECT pg_temp.twins('DELETE FROM @ USING generate_series(20001, 20100) i, (VALUES (1), (2)) twice WHERE id = i');
SELECT pg_temp.twins('DELETE FROM @ WHERE id > 24000');
SELECT pg_temp.all_agree();
COMMIT;
SELECT pg_temp.all_agree();

-- Partitions, one of them a heap table
DROP TABLE t, h;
CREATE TABLE t (id int, n int) PARTITION BY RANGE (id);
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (1000) USING holo;
CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (1000) TO (2000) USING heap;
CREATE TABLE t3 PARTITION OF t DEFAULT USING holo;
CREATE TABLE h (LIKE t) USING heap;
SELECT pg_temp.twins('INSERT INTO @ SELECT i, i % 7 FROM generate_series(1, 3000) i');
SELECT holo.flush('t1'), holo.flush('t3');
SELECT pg_temp.twins('DELETE FROM @ WHERE n = 3');
SELECT pg_temp.twins('DELETE FROM @ WHERE id < 100');
SELECT pg_temp.twins('UPDATE @ SET id = id + 5000 WHERE n = 4');
SELECT pg_temp.agree();
