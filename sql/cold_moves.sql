-- Moving tables to a file:// server and back, against a heap twin.
\i sql/storage_twins.sql
SELECT current_setting('data_directory') AS folder \gset
\set endpoint 'file://' :folder '/test_moves/lake'
\set other_endpoint 'file://' :folder '/test_moves/pond'
CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint :'endpoint', object_size '1MB');
CREATE SERVER pond FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint :'other_endpoint');
CREATE VIEW tiers AS
    SELECT relation, count(DISTINCT object) AS objects, sum(rows) FILTER (WHERE object IS NULL) AS hot,
           sum(rows) FILTER (WHERE object IS NOT NULL) AS cold, sum(dead_rows) AS dead
    FROM holo.segments GROUP BY 1 ORDER BY relation::text;

CREATE TABLE t (id int PRIMARY KEY, small smallint, big bigint, note text, amount numeric) USING holo;
CREATE TABLE h (LIKE t INCLUDING ALL);
SELECT pg_temp.twins($$INSERT INTO @ SELECT i, i % 100, i * 1000003::bigint, md5(i::text), i / 8.0
                       FROM generate_series(1, 150000) i$$);
SELECT pg_temp.twins($$INSERT INTO @ VALUES
    (-2147483648, -32768, -9223372036854775808, repeat(md5('a'), 40000), 'NaN'),
    (2147483647, 32767, 9223372036854775807, NULL, '-Infinity')$$);
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 1000 = 0');
CREATE VIEW notes AS SELECT note FROM t;
CALL holo.move_to_cold('t', 'lake');
TABLE tiers;
SELECT pg_relation_size('t') < 500000, toast_bytes < 20000 FROM holo.tables;
SELECT pg_temp.agree(), (SELECT count(*) FROM notes);
SET holo.enable_vectorized = require;
SELECT small, count(*), sum(big) FROM t WHERE small > 97 GROUP BY 1 ORDER BY 1;
SELECT id FROM t WHERE small = -32768 OR big = 9223372036854775807 ORDER BY 1;
RESET holo.enable_vectorized;

-- Keys hold, and rows change.
SELECT pg_temp.twins('INSERT INTO @ VALUES (77)');
COPY t (id) FROM PROGRAM 'seq 149001 200000';
SELECT pg_temp.twins($$INSERT INTO @ VALUES (77), (1000) ON CONFLICT (id) DO UPDATE SET note = 'x'$$);
SELECT pg_temp.twins('UPDATE @ SET amount = -amount WHERE small = 7');
SELECT pg_temp.twins('DELETE FROM @ WHERE id BETWEEN 500 AND 2500');
SELECT pg_temp.agree(), pg_temp.agree('SELECT * FROM @ WHERE id IN (7, 77, 600, 140007)');
SELECT holo.flush('t');
SELECT hot, cold, dead FROM tiers;
SELECT holo.compact('t');
SELECT hot, cold, dead FROM tiers;
SELECT pg_temp.agree();

-- DDL. A rewrite brings the rows back, and the next flush sends them out again.
SELECT pg_temp.twins('ALTER TABLE @ ADD COLUMN five int DEFAULT 5, DROP COLUMN big');
SELECT pg_temp.agree();
SELECT pg_temp.twins('CREATE INDEX ON @ (small, five)');
VACUUM FULL t;
SELECT pg_temp.agree(), (SELECT count(*) FROM t WHERE five = 5);
SELECT holo.flush('t');
SELECT hot, cold FROM tiers;
VACUUM FREEZE t;
SELECT age(relfrozenxid) < 10 FROM pg_class WHERE oid = 't'::regclass;
SELECT * FROM holo.verify('t');

-- Servers can be renamed and changed for another, but not dropped from under their rows.
ALTER SERVER lake RENAME TO sea;
DROP SERVER sea CASCADE;
CALL holo.move_to_cold('t', 'pond');
SELECT relation, server FROM holo.cold_tables;
DROP SERVER sea;
SELECT pg_temp.agree();

BEGIN;
CALL holo.move_to_hot('t');
ROLLBACK;
SELECT holo.flush('t');
SELECT hot, cold FROM tiers;
CALL holo.move_to_hot('t');
SELECT hot, cold FROM tiers;
SELECT pg_temp.agree(), (SELECT count(*) FROM holo.cold_tables);

-- Nothing goes to a server that a rollback could take away.
BEGIN;
CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint :'endpoint');
CALL holo.move_to_cold('t', 'lake');
ROLLBACK;
SELECT hot, cold FROM tiers;
DROP TABLE t, h CASCADE;

-- Partitions, of heap too, with their columns in another order.
CREATE TABLE t (at date, id int, note text, PRIMARY KEY (at, id)) PARTITION BY RANGE (at);
CREATE TABLE t_old (note text, id int NOT NULL, at date NOT NULL);
ALTER TABLE t ATTACH PARTITION t_old FOR VALUES FROM (MINVALUE) TO ('2020-02-01');
CREATE TABLE t_new PARTITION OF t DEFAULT USING holo;
CREATE TABLE h (LIKE t INCLUDING ALL);
SELECT pg_temp.twins($$INSERT INTO @ SELECT date '2020-01-01' + i % 60, i, repeat('n', i % 5000)
                       FROM generate_series(1, 6000) i$$);
CREATE TABLE child (at date, id int, FOREIGN KEY (at, id) REFERENCES t);
CALL holo.move_to_cold('t_old', 'pond');
TABLE tiers;
INSERT INTO child VALUES ('2020-01-02', 1);
SELECT pg_temp.outcome('DELETE FROM t WHERE id = 1');
SELECT pg_temp.twins('UPDATE @ SET at = at + 30 WHERE id BETWEEN 2 AND 40');
SELECT pg_temp.agree(), pg_temp.agree('SELECT id FROM @ ORDER BY at DESC, id LIMIT 3500');
CALL holo.move_to_cold('t', 'pond');
SELECT relation, hot, cold FROM tiers;
TRUNCATE t, h, child;
SELECT pg_temp.agree();

-- Rights.
CREATE ROLE regress_cold_owner;
CREATE ROLE regress_cold_reader;
CREATE TABLE mine USING holo AS SELECT generate_series(1, 100) AS n;
ALTER TABLE mine OWNER TO regress_cold_owner;
GRANT SELECT ON mine TO regress_cold_reader;
SET ROLE regress_cold_owner;
CALL holo.move_to_cold('mine', 'pond');
CALL holo.move_to_cold('h', 'pond');
CALL holo.move_to_hot('t_old');
SELECT holo.adopt_cold();
RESET ROLE;
GRANT USAGE ON FOREIGN SERVER pond TO regress_cold_owner;
SET ROLE regress_cold_owner;
CALL holo.move_to_cold('mine', 'pond');
SET ROLE regress_cold_reader;
SELECT sum(n) FROM mine;
RESET ROLE;
DROP OWNED BY regress_cold_owner, regress_cold_reader;
DROP ROLE regress_cold_owner, regress_cold_reader;

-- Refusals.
CREATE UNLOGGED TABLE fleeting (n int) USING holo;
CALL holo.move_to_cold('fleeting', 'pond');
CALL holo.move_to_cold('pg_class', 'pond');
CALL holo.move_to_cold('tiers', 'pond');
CALL holo.move_to_cold('h', 'puddle');
CALL holo.move_to_cold('h', NULL);
CALL holo.move_to_hot('tiers');
SELECT holo.set_cold_policy('h', 'pond', '1 day');
SELECT holo.set_cold_policy('t', 'pond', '-1 day');
SELECT holo.set_partition_policy('h', '1 day');
SELECT holo.set_partition_policy('t', '1 hour');
SELECT holo.set_partition_policy('t', '1 month 1 day');
SELECT holo.set_partition_policy('t', '1 day', keep => '0');

-- A partition policy fills what is not covered yet, at once.
SET TimeZone = 'Europe/Berlin';
CREATE TABLE "Odd 'name'" (at timestamptz) PARTITION BY RANGE (at) USING holo WITH (clustering_key = 'at');
CREATE TABLE taken PARTITION OF "Odd 'name'"
    FOR VALUES FROM (date_trunc('month', now()) + '1 month 3 days')
    TO (date_trunc('month', now()) + '1 month 5 days');
SELECT holo.set_partition_policy('"Odd ''name''"', '1 month');
SELECT count(*), min(reloptions) FROM pg_inherits JOIN pg_class ON oid = inhrelid
WHERE inhparent = '"Odd ''name''"'::regclass AND relname <> 'taken';
INSERT INTO "Odd 'name'" SELECT generate_series(now(), now() + '80 days', '1 hour');
SELECT holo.drop_partition_policy('"Odd ''name''"'), holo.drop_cold_policy('t');

DROP TABLE t, child;
DROP SERVER pond;
