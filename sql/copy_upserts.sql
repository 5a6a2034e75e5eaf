-- COPY ... (ON_CONFLICT ...). tap/copy_differential compares its rows with those of INSERT.
\set QUIET off
SET default_table_access_method = holo;
CREATE TABLE t (k int PRIMARY KEY, a text, b int DEFAULT 7 CHECK (b < 100),
                twice int GENERATED ALWAYS AS (b * 2) STORED);
INSERT INTO t VALUES (1, 'old', 1), (2, 'old', 2);

-- The last row for a key wins, and columns that are not listed stay.
COPY t (k, a) FROM STDIN (FORMAT csv, ON_CONFLICT 'update');
1,first
3,first
1,last
3,last
\.
COPY t (k, b) FROM STDIN (FORMAT csv, ON_CONFLICT 'Ignore') WHERE k <> 5;
2,20
4,40
4,41
5,50
\.
SELECT * FROM t ORDER BY k;

-- An error names its line, and leaves nothing.
COPY t (k, b) FROM STDIN (FORMAT csv, ON_CONFLICT 'update');
1,10
2,200
\.
SELECT sum(b) FROM t;

-- New keys reach segments, and the statistics count what INSERT's would.
CREATE TABLE big (k int PRIMARY KEY, n int);
COPY big FROM PROGRAM 'seq -f %.0f,1 1 3000' (FORMAT csv, ON_CONFLICT 'update');
SELECT pg_stat_force_next_flush();
BEGIN;
COPY big FROM PROGRAM 'seq -f %.0f,2 2901 6000; echo 6000,3' (FORMAT csv, ON_CONFLICT 'update');
SELECT n_tup_ins, n_tup_upd, n_tup_del FROM pg_stat_xact_user_tables WHERE relname = 'big';
COMMIT;
COPY big FROM PROGRAM 'seq -f %.0f,4 1 9000' (FORMAT csv, ON_CONFLICT 'ignore');
SELECT n, count(*), min(k), max(k) FROM big GROUP BY 1 ORDER BY 1;
SELECT rows FROM holo.segments WHERE relation = 'big'::regclass ORDER BY number;
SELECT * FROM holo.verify('big');

-- The same in partitions, one of which has its columns in another order.
CREATE TABLE split (k int PRIMARY KEY, n int) PARTITION BY HASH (k);
CREATE TABLE even PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE odd (n int, k int NOT NULL);
ALTER TABLE split ATTACH PARTITION odd FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO split SELECT k, 1 FROM generate_series(0, 100) k;
COPY split FROM PROGRAM 'seq -f %.0f,2 1 6000' (FORMAT csv, ON_CONFLICT 'update');
SELECT n, count(*), min(k), max(k) FROM split GROUP BY 1 ORDER BY 1;
SELECT sum(rows) FROM holo.segments WHERE relation IN ('even'::regclass, 'odd'::regclass);

-- Triggers fire as for one INSERT ... ON CONFLICT.
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '% % % %', TG_WHEN, TG_OP, TG_LEVEL, NEW.k;
    RETURN NEW;
END $$;
CREATE TRIGGER a BEFORE INSERT OR UPDATE ON big FOR EACH ROW EXECUTE FUNCTION tell();
CREATE TRIGGER b AFTER INSERT OR UPDATE ON big FOR EACH ROW EXECUTE FUNCTION tell();
CREATE TRIGGER c AFTER INSERT OR UPDATE ON big EXECUTE FUNCTION tell();
COPY big FROM STDIN (FORMAT csv, ON_CONFLICT 'update');
0,1
0,2
\.

-- An update needs its privileges even if no row conflicts.
CREATE ROLE regress_copy_upserts;
GRANT INSERT ON t TO regress_copy_upserts;
SET ROLE regress_copy_upserts;
\copy t (k, a) FROM PROGRAM 'echo 8,x' (FORMAT csv, ON_CONFLICT 'update')
\copy t (k, a) FROM PROGRAM 'echo 8,x' (FORMAT csv, ON_CONFLICT 'ignore')
COPY t FROM '/dev/null' (ON_CONFLICT 'ignore');
RESET ROLE;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
SET ROLE regress_copy_upserts;
\copy t FROM '/dev/null' (ON_CONFLICT 'ignore')
RESET ROLE;

-- What is refused.
CREATE TABLE keyless (k int);
CREATE TABLE plain (k int PRIMARY KEY) USING heap;
COPY keyless FROM '/dev/null' (ON_CONFLICT 'update');
COPY keyless FROM '/dev/null' (ON_CONFLICT 'ignore');
COPY plain FROM '/dev/null' (ON_CONFLICT 'update');
COPY t FROM '/dev/null' (ON_CONFLICT 'merge');
COPY t FROM '/dev/null' (ON_CONFLICT 'update', ON_CONFLICT 'ignore');
COPY t FROM '/dev/null' (ON_CONFLICT 'update', FREEZE);
COPY t FROM '/dev/null' (ON_CONFLICT 'update') WHERE twice > 0;
BEGIN READ ONLY;
COPY t FROM '/dev/null' (ON_CONFLICT 'update');
ROLLBACK;

DROP TABLE t, big, split, keyless, plain;
DROP FUNCTION tell;
DROP ROLE regress_copy_upserts;
