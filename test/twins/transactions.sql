-- Savepoints, prepared transactions and cursors.
CREATE TABLE t (id int PRIMARY KEY, n int);
INSERT INTO t SELECT i, 0 FROM generate_series(1, 3000) i;

BEGIN;
UPDATE t SET n = 1 WHERE id <= 20;
SAVEPOINT a;
DELETE FROM t WHERE id > 10;
SAVEPOINT b;
UPDATE t SET n = 2;
ROLLBACK TO b;
SELECT count(*), sum(n) FROM t;
ROLLBACK TO a;
INSERT INTO t VALUES (3000); -- fails
ROLLBACK TO a;
DELETE FROM t WHERE id > 2900;
RELEASE a;
INSERT INTO t VALUES (3000);
COMMIT;
SELECT count(*), sum(n) FROM t;

-- A prepared transaction keeps its changes and locks through upkeep.
BEGIN;
DELETE FROM t WHERE id BETWEEN 100 AND 900;
UPDATE t SET n = 5 WHERE id = 1;
COPY t (id) FROM PROGRAM 'seq 5000 9000';
SELECT * FROM t WHERE id = 2 FOR SHARE;
PREPARE TRANSACTION 'kept';
BEGIN;
DELETE FROM t WHERE id BETWEEN 1000 AND 2000;
PREPARE TRANSACTION 'undone';
CALL compact();
VACUUM FREEZE t;
SELECT count(*), sum(n) FROM t;
SELECT count(*) FROM (SELECT FROM t FOR UPDATE SKIP LOCKED) free;
COMMIT PREPARED 'kept';
ROLLBACK PREPARED 'undone';
SELECT count(*), sum(n) FROM t;
CREATE TABLE c AS SELECT i AS id, 0 AS n FROM generate_series(1, 2500) i;

-- Cursors see neither later changes nor upkeep.
BEGIN;
DECLARE scrolled SCROLL CURSOR FOR SELECT * FROM c WHERE id % 2 = 0;
DECLARE held SCROLL CURSOR WITH HOLD FOR SELECT * FROM c;
FETCH 2 scrolled;
FETCH 2 held;
DELETE FROM c WHERE id % 4 = 0;
CALL compact();
FETCH ABSOLUTE 1100 scrolled;
FETCH BACKWARD 2 scrolled;
FETCH LAST scrolled;
FETCH FIRST scrolled;
COMMIT;
CALL compact();
FETCH 2 held;
FETCH LAST held;

-- WHERE CURRENT OF follows a row through its versions, under each kind of scan.
BEGIN;
DECLARE plain CURSOR FOR SELECT id FROM c WHERE id BETWEEN 5 AND 7;
FETCH plain;
UPDATE c SET n = n + 1 WHERE CURRENT OF plain RETURNING *;
UPDATE c SET n = n + 1 WHERE CURRENT OF plain RETURNING *;
DELETE FROM c WHERE CURRENT OF plain RETURNING *;
DELETE FROM c WHERE CURRENT OF plain RETURNING *;
DECLARE locking CURSOR FOR SELECT id FROM t ORDER BY n DESC, id FOR UPDATE;
FETCH locking;
DELETE FROM t WHERE CURRENT OF locking RETURNING *;
SET LOCAL enable_seqscan = off;
DECLARE indexed CURSOR FOR SELECT id FROM t WHERE id > 50 ORDER BY id;
FETCH indexed;
UPDATE t SET id = -id WHERE CURRENT OF indexed RETURNING *;
COMMIT;

-- A statement does not see its own changes, and makes each once.
INSERT INTO c SELECT id + 10000, n FROM c;
WITH gone AS (DELETE FROM c WHERE id > 100 RETURNING id) SELECT count(*), (SELECT count(*) FROM c) FROM gone;

UPDATE c SET n = n + 1 FROM generate_series(1, 3);
DELETE FROM c USING generate_series(1, 3) WHERE id > 50;
SELECT count(*), sum(n) FROM c;

-- A scan counts the rows that it sees, and no others.
BEGIN;
DELETE FROM c WHERE id < 20;
SELECT pg_stat_get_xact_tuples_returned('c'::regclass) AS before \gset
SELECT sum(id) FROM c;
SELECT pg_stat_get_xact_tuples_returned('c'::regclass) - :before;
COMMIT;
