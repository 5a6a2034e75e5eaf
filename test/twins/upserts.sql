-- ON CONFLICT and MERGE over many rows.
CREATE TABLE t (id int PRIMARY KEY, version int NOT NULL DEFAULT 0, a text, b numeric CHECK (b >= 0));
INSERT INTO t SELECT i, 1, 'a' || i, i FROM generate_series(1, 3000, 2) i;
CREATE VIEW digest AS SELECT count(*), sum(hashtext(t::text)) FROM t;

-- Two streams fill one row. RETURNING keeps the order, and xmax tells an insert from an update.
INSERT INTO t (id, a) VALUES (9, 'x'), (2, 'y'), (1, 'z') ON CONFLICT (id) DO UPDATE SET a = excluded.a RETURNING *, xmax = 0;
INSERT INTO t (id, b) SELECT * FROM unnest('{2,9,4}'::int[], '{1,2,3}'::numeric[]) ON CONFLICT (id) DO UPDATE SET b = excluded.b RETURNING *, xmax = 0;
INSERT INTO t SELECT i * 7 % 3001, i % 3, 'n', 0 FROM generate_series(1, 2000) i ON CONFLICT (id) DO UPDATE SET version = excluded.version, a = excluded.a, b = excluded.b WHERE excluded.version > t.version;
TABLE digest;

INSERT INTO t SELECT i, 5, 'all', 1 FROM generate_series(1, 3500, 3) i ON CONFLICT (id) DO UPDATE SET version = excluded.version, a = excluded.a, b = excluded.b;
INSERT INTO t SELECT i FROM generate_series(3400, 3600) i, generate_series(1, 2) ON CONFLICT DO NOTHING;
TABLE digest;

-- A statement fails whole, with the error of its first bad row.
INSERT INTO t VALUES (1), (3), (1) ON CONFLICT (id) DO UPDATE SET a = 'twice'; -- fails
INSERT INTO t VALUES (9001), (3), (9001) ON CONFLICT (id) DO UPDATE SET a = 'twice'; -- fails
INSERT INTO t VALUES (1), (3), (1) ON CONFLICT (id) DO UPDATE SET a = 'never' WHERE false;
INSERT INTO t VALUES (1, 1), (3, NULL) ON CONFLICT (id) DO UPDATE SET a = 'null'; -- fails
INSERT INTO t VALUES (1), (3), (5) ON CONFLICT (id) DO UPDATE SET b = 4 - t.id; -- fails
INSERT INTO t VALUES (1), (3) ON CONFLICT (id) DO UPDATE SET id = t.id + 2; -- fails
INSERT INTO t VALUES (NULL), (3) ON CONFLICT DO NOTHING; -- fails
INSERT INTO t SELECT 5 / i FROM generate_series(5, 0, -5) i ON CONFLICT (id) DO UPDATE SET b = -1; -- fails
MERGE INTO t USING (VALUES (1), (3), (1)) v (i) ON id = i WHEN MATCHED THEN UPDATE SET a = 'twice'; -- fails
TABLE digest;

-- Rows that the transaction has locked, written or rolled back, and values that need TOAST.
BEGIN;
SELECT FROM t WHERE id < 12 FOR SHARE;
SAVEPOINT s;
INSERT INTO t SELECT generate_series(1, 20) ON CONFLICT (id) DO UPDATE SET a = 'undone';
ROLLBACK TO s;
INSERT INTO t SELECT generate_series(1, 30) ON CONFLICT (id) DO UPDATE SET version = t.version + 1;
INSERT INTO t SELECT generate_series(1, 40) ON CONFLICT (id) DO UPDATE SET id = -t.id WHERE t.id % 4 = 0;
DELETE FROM t WHERE id BETWEEN 41 AND 60;
INSERT INTO t SELECT i, 0, (SELECT string_agg(md5((i + j)::text), '') FROM generate_series(1, 200) j) FROM generate_series(35, 70) i ON CONFLICT (id) DO UPDATE SET a = excluded.a;
INSERT INTO t SELECT generate_series(60, 80) ON CONFLICT (id) DO UPDATE SET b = 7;
COMMIT;
TABLE digest;

WITH first AS (INSERT INTO t VALUES (101), (103) ON CONFLICT (id) DO UPDATE SET a = 'first' RETURNING id),
     unread AS (INSERT INTO t VALUES (105), (107) ON CONFLICT (id) DO UPDATE SET a = 'unread' RETURNING id)
TABLE first LIMIT 1;
MERGE INTO t USING generate_series(50, 4000, 7) i ON id = i WHEN MATCHED AND id % 5 = 0 THEN DELETE WHEN MATCHED AND version = 1 THEN DO NOTHING WHEN MATCHED AND id % 5 = 1 THEN UPDATE SET id = id + 10000 WHEN MATCHED THEN UPDATE SET b = b + i WHEN NOT MATCHED THEN INSERT VALUES (i);
TABLE digest;

-- Input that is read ahead: a table, a join, and the target itself. A volatile function sees each write.
CREATE TABLE staged AS SELECT i * 37 % 3001 AS id, i AS n FROM generate_series(1, 300) i;
CREATE FUNCTION touched() RETURNS bigint LANGUAGE sql VOLATILE AS $$ SELECT count(*) FROM t WHERE id < 40 AND a = 'touched' $$;

INSERT INTO t SELECT id, n FROM staged WHERE n % 3 > 0 ON CONFLICT (id) DO UPDATE SET version = excluded.version;
INSERT INTO t SELECT id + 1, n, a FROM staged JOIN t USING (id) ON CONFLICT (id) DO UPDATE SET a = excluded.a;
INSERT INTO t SELECT * FROM t ON CONFLICT (id) DO UPDATE SET version = excluded.version + 1;
INSERT INTO t SELECT i, touched() FROM generate_series(21, 25, 2) i ON CONFLICT (id) DO UPDATE SET a = 'touched', version = excluded.version RETURNING *;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_bitmapscan = off;
MERGE INTO t USING staged s ON t.id = s.id WHEN MATCHED THEN UPDATE SET b = n WHEN NOT MATCHED THEN INSERT VALUES (s.id);
MERGE INTO t USING unnest('{21,NULL,9000000000,23}'::bigint[]) i ON id = i WHEN MATCHED THEN UPDATE SET b = 5;
RESET ALL;
TABLE digest;

-- The stored key keeps its own spelling.
CREATE TABLE spelled (n numeric, c bpchar, v int, UNIQUE (n), UNIQUE (c));
CREATE TABLE paired (a smallint, b text, v int, w int);
CREATE UNIQUE INDEX ON paired (a DESC, b) INCLUDE (v);
INSERT INTO spelled VALUES (1.0, 'a', 0), (2.00, 'b  ', 0);
INSERT INTO paired SELECT i % 7, i / 7, 0, 0 FROM generate_series(1, 900) i;

INSERT INTO spelled VALUES (1.000, 'x', 1), (3, 'c', 1) ON CONFLICT (n) DO UPDATE SET v = 1, c = 'a';
INSERT INTO spelled VALUES (7, 'b', 2) ON CONFLICT (c) DO UPDATE SET v = 2, n = 2.0;
INSERT INTO spelled VALUES (8, 'd', 1), (9, 'c', 1) ON CONFLICT (n) DO UPDATE SET v = 1; -- fails
INSERT INTO spelled VALUES (NULL, 'e', 1), (NULL, 'f', 1), (1, 'g', 1), (10, 'a', 1) ON CONFLICT DO NOTHING;
SELECT n, c, octet_length(c), v FROM spelled ORDER BY c;
INSERT INTO paired SELECT i % 9, nullif(i / 9, 3), i, i FROM generate_series(1, 900) i ON CONFLICT (a, b) DO UPDATE SET v = excluded.v;
SELECT count(*), sum(hashtext(paired::text)) FROM paired;

-- Triggers, foreign keys and generated columns.
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent, n int, twice int GENERATED ALWAYS AS (id + n) STORED);
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '% % % % %', TG_WHEN, TG_OP, TG_LEVEL, OLD, NEW; RETURN NEW; END $$;
INSERT INTO parent VALUES (1), (2);
INSERT INTO child VALUES (1, 1, 1), (2, 1, 2), (3, 2, 3);
CREATE TRIGGER a BEFORE INSERT OR UPDATE ON child EXECUTE FUNCTION tell();
CREATE TRIGGER b AFTER INSERT OR UPDATE ON child EXECUTE FUNCTION tell();
CREATE TRIGGER c AFTER INSERT OR UPDATE ON child FOR EACH ROW EXECUTE FUNCTION tell();

INSERT INTO child VALUES (3, 1, 30), (4, 2, 40), (1, 2, 10) ON CONFLICT (id) DO UPDATE SET n = excluded.n RETURNING *;
INSERT INTO child VALUES (2, 9) ON CONFLICT (id) DO UPDATE SET parent = excluded.parent; -- fails
INSERT INTO parent VALUES (2) ON CONFLICT (id) DO UPDATE SET id = 3; -- fails
MERGE INTO child USING (VALUES (2)) v (i) ON id = i WHEN MATCHED THEN UPDATE SET n = 20;
CREATE TRIGGER d BEFORE UPDATE ON child FOR EACH ROW EXECUTE FUNCTION tell();
INSERT INTO child VALUES (2), (5) ON CONFLICT (id) DO UPDATE SET n = 0;

-- Partitions, one with its columns in other places.
CREATE TABLE parted (id int PRIMARY KEY, a text, b int) PARTITION BY RANGE (id);
CALL on_holo('ALTER TABLE parted SET (orientation = ''column'')');
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE TABLE high (gone int, b int, a text, id int NOT NULL);
ALTER TABLE high DROP gone;
ALTER TABLE parted ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
INSERT INTO parted SELECT i, 'a' || i, i FROM generate_series(1, 19, 2) i;

INSERT INTO parted SELECT i, 'new', 100 FROM generate_series(7, 13) i ON CONFLICT (id) DO UPDATE SET b = parted.b + excluded.b RETURNING tableoid::regclass, *;
INSERT INTO parted VALUES (1), (25) ON CONFLICT DO NOTHING; -- fails
INSERT INTO parted VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 16; -- fails
INSERT INTO low VALUES (15) ON CONFLICT DO NOTHING; -- fails
MERGE INTO parted USING (VALUES (3), (5), (17), (18)) v (i) ON id = i WHEN MATCHED AND id = 5 THEN UPDATE SET id = 14 WHEN MATCHED THEN UPDATE SET b = -b WHEN NOT MATCHED THEN INSERT VALUES (i);
SELECT tableoid::regclass, * FROM parted ORDER BY id;

-- A routed row gets every generated column, and not only those that the update would compute.
CREATE TABLE derived (id int PRIMARY KEY, a text, b int, size int GENERATED ALWAYS AS (length(a)) STORED, twice int GENERATED ALWAYS AS (2 * b) STORED) PARTITION BY RANGE (id);
CALL on_holo('ALTER TABLE derived SET (orientation = ''column'')');
CREATE TABLE derived_all PARTITION OF derived DEFAULT;
INSERT INTO derived SELECT i, 'a', i FROM generate_series(1, 2000, 2) i;

INSERT INTO derived VALUES (2, 'new', 2), (1, 'old', 9) ON CONFLICT (id) DO UPDATE SET a = excluded.a RETURNING *;

-- Routed updates leave no copies of their rows behind.
WITH written AS (INSERT INTO derived SELECT i, repeat('x', 1500) FROM generate_series(1, 2000, 2) i ON CONFLICT (id) DO UPDATE SET a = excluded.a RETURNING id)
SELECT n, (SELECT max(total_bytes) < 1500000 FROM pg_backend_memory_contexts WHERE name = 'ExecutorState' AND n > 0) AS is_small FROM (SELECT count(*) AS n FROM written) counted;

-- An index on the whole row depends on every column.
CREATE TABLE whole (id int PRIMARY KEY, a int);
CREATE FUNCTION a_of(whole) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN $1.a; END $$;
CREATE INDEX ON whole (a_of(whole));
INSERT INTO whole VALUES (1, 1), (2, 2);

INSERT INTO whole VALUES (1, 10) ON CONFLICT (id) DO UPDATE SET a = excluded.a;
MERGE INTO whole USING (VALUES (2)) v (i) ON id = i WHEN MATCHED THEN UPDATE SET a = 20;
SET enable_seqscan = off;
SELECT * FROM whole WHERE a_of(whole) >= 10 ORDER BY a;
RESET enable_seqscan;

-- Privileges, policies and views.
CREATE ROLE streamer;
GRANT SELECT, INSERT, UPDATE (a) ON t TO streamer;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON t USING (id > 200 AND a IS DISTINCT FROM 'hidden');
UPDATE t SET a = 'hidden' WHERE id = 203;
CREATE VIEW cheap AS SELECT * FROM t WHERE b < 1000 WITH CHECK OPTION;

INSERT INTO cheap VALUES (301, 0, '', 1), (303, 0, '', 2000) ON CONFLICT (id) DO UPDATE SET b = excluded.b; -- fails
SET ROLE streamer;
INSERT INTO t VALUES (201), (20002) ON CONFLICT (id) DO UPDATE SET a = 'mine' RETURNING *;
INSERT INTO t VALUES (201) ON CONFLICT (id) DO UPDATE SET b = 1; -- fails
INSERT INTO t VALUES (201), (203) ON CONFLICT (id) DO UPDATE SET a = 'seen'; -- fails
INSERT INTO t VALUES (201) ON CONFLICT (id) DO UPDATE SET a = 'hidden'; -- fails
INSERT INTO t VALUES (201), (7) ON CONFLICT DO NOTHING; -- fails
MERGE INTO t USING (VALUES (205)) v (i) ON id = i WHEN MATCHED THEN UPDATE SET a = 'hidden'; -- fails
RESET ROLE;
DROP OWNED BY streamer;
DROP ROLE streamer;

-- Statistics.
SELECT pg_stat_force_next_flush();
BEGIN;
INSERT INTO t SELECT i, i % 2 * 9 FROM generate_series(2900, 3900) i ON CONFLICT (id) DO UPDATE SET a = 'counted' WHERE excluded.version > t.version;
SELECT n_tup_ins, n_tup_upd, n_tup_del, idx_scan, idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 't';
COMMIT;
TABLE digest;
TABLE trees_are_whole;
