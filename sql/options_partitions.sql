-- USING holo and options on a partitioned table reach its present and future partitions.
CREATE SCHEMA options_partitions;
SET search_path = options_partitions;
CREATE VIEW stored AS
    SELECT relname, CASE relkind WHEN 'r' THEN amname END AS amname, reloptions
    FROM pg_class LEFT JOIN pg_am ON pg_am.oid = relam
    WHERE relnamespace = 'options_partitions'::regnamespace
        AND relkind IN ('r', 'p') ORDER BY 1;

CREATE TABLE p (k int, a int, b int) PARTITION BY LIST (k) USING holo WITH (clustering_key = 'a');
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2) WITH (clustering_key = 'b', fillfactor = 80);
CREATE TABLE p3 PARTITION OF p FOR VALUES IN (3) USING heap;
CREATE TABLE p4 PARTITION OF p FOR VALUES IN (4) PARTITION BY HASH (a);
CREATE TABLE p40 PARTITION OF p4 FOR VALUES WITH (MODULUS 1, REMAINDER 0);

-- An attached table keeps its access method, and gains the options that it lacks.
CREATE TABLE p5 (b int, a int, k int) USING holo;
CREATE TABLE p6 (LIKE p);
ALTER TABLE p ATTACH PARTITION p5 FOR VALUES IN (5);
ALTER TABLE p ATTACH PARTITION p6 FOR VALUES IN (6);
INSERT INTO p SELECT k, k * 10, k * 100 FROM generate_series(1, 6) k;
TABLE stored;

ALTER TABLE p SET (clustering_key = 'b desc, a');
ALTER TABLE p RENAME b TO c;
ALTER TABLE ONLY p4 RESET (clustering_key, orientation);
ALTER TABLE p SET (clustering_key = 'missing');
TABLE stored;

ALTER TABLE p SET ACCESS METHOD heap;
CREATE TABLE p7 PARTITION OF p FOR VALUES IN (7);
TABLE stored;

ALTER TABLE p SET ACCESS METHOD holo, SET (clustering_key = 'c');
CREATE TABLE p8 PARTITION OF p FOR VALUES IN (8);
TABLE stored;
ALTER TABLE p RESET (clustering_key);
SELECT DISTINCT reloptions FROM stored ORDER BY 1;
SELECT tableoid::regclass, * FROM p ORDER BY k;
DROP TABLE p;

-- Options alone make a parent holo's, which is how pg_dump writes it.
CREATE TABLE q (k int) PARTITION BY LIST (k) WITH (orientation = 'column');
CREATE TABLE q1 PARTITION OF q FOR VALUES IN (1);
CREATE TABLE r (k int) PARTITION BY LIST (k);
CREATE TABLE r1 PARTITION OF r FOR VALUES IN (1);
CREATE TABLE r2 PARTITION OF r FOR VALUES IN (2) USING holo;
ALTER TABLE r SET (clustering_key = 'k');
CREATE TABLE r3 PARTITION OF r FOR VALUES IN (3);
TABLE stored;

-- A parent depends on the extension, as a table does.
DROP TABLE q1, r;
SELECT objid::regclass FROM pg_depend
    WHERE objid = 'q'::regclass AND refclassid = 'pg_am'::regclass;
DROP TABLE q;
DROP VIEW stored;
DROP SCHEMA options_partitions;
