-- DDL on tables that have rows.
SELECT current_setting('default_table_access_method') AS method \gset
CREATE TABLE t (id int PRIMARY KEY, a int, b varchar(9), c text);
INSERT INTO t SELECT i, i % 7, i, repeat(md5(i::text), i % 500 / 499 * 900) FROM generate_series(1, 2500) i;
CREATE FUNCTION digest(name regclass, OUT text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT (count(*), sum(hashtext(q::text))) FROM %s q', name) INTO $2;
END $$;
SELECT pg_relation_filenode('t') AS file \gset

ALTER TABLE t ADD d numeric DEFAULT 1.50, ADD e text, DROP a, ALTER b TYPE text;
ALTER TABLE t RENAME c TO a;
ALTER TABLE t ALTER d SET DEFAULT 2;
UPDATE t SET e = d WHERE id % 5 = 0;
SELECT digest('t'), sum(d), pg_relation_filenode('t') = :file FROM t;

ALTER TABLE t ALTER e SET NOT NULL; -- fails
ALTER TABLE t ADD CHECK (d < 1); -- fails
ALTER TABLE t ALTER b TYPE int USING b::int + id, ADD f serial;
SELECT sum(b), count(DISTINCT f) FROM t;
ALTER TABLE t DROP f;

BEGIN;
ALTER TABLE t DROP b, ADD g int DEFAULT 1;
DELETE FROM t WHERE id % 2 = 0;
TRUNCATE t;
ROLLBACK;
SELECT digest('t');

DELETE FROM t WHERE id % 11 = 0;
ALTER TABLE t SET ACCESS METHOD heap;
SELECT digest('t');
ALTER TABLE t SET ACCESS METHOD :method;
SELECT digest('t');
CREATE TABLESPACE regress_twin LOCATION '';

DELETE FROM t WHERE id % 13 = 0;
ALTER TABLE t SET TABLESPACE regress_twin;
UPDATE t SET d = 3 WHERE id % 17 = 0;
SELECT digest('t');

ALTER TABLE t SET TABLESPACE pg_default, SET UNLOGGED;
DROP TABLESPACE regress_twin;

DELETE FROM t WHERE id % 19 = 0;
ALTER TABLE t SET LOGGED;
CREATE INDEX t_order ON t (d DESC, id DESC);

DELETE FROM t WHERE id % 23 = 0;
CLUSTER t USING t_order;
SELECT md5(string_agg(id::text, ' ')) FROM t;

DELETE FROM t WHERE id % 29 = 0;
VACUUM FULL t;
SELECT digest('t');
TABLE trees_are_whole;

-- A sample's rows are the table's, about as many as asked for, and repeatable.
SELECT count(*) FROM t TABLESAMPLE SYSTEM (100) UNION ALL SELECT count(*) FROM t TABLESAMPLE SYSTEM (0);
SELECT count(*) BETWEEN 700 AND 1100, count(*) = count(DISTINCT id), bool_and(s IN (SELECT t FROM t))
FROM t s TABLESAMPLE BERNOULLI (50) REPEATABLE (1);
SELECT ARRAY(SELECT id FROM t TABLESAMPLE SYSTEM (50) REPEATABLE (2)) =
       ARRAY(SELECT id FROM t TABLESAMPLE SYSTEM (50) REPEATABLE (2));
CREATE TABLE copied AS TABLE t;
CREATE MATERIALIZED VIEW m AS SELECT id, d FROM t;
CREATE UNIQUE INDEX ON m (id);
CREATE TABLE heir (extra int) INHERITS (copied);
INSERT INTO heir SELECT *, 1 FROM t WHERE id < 50;
CREATE TEMP TABLE temporary AS TABLE t;
CREATE TEMP TABLE emptied (id int PRIMARY KEY) ON COMMIT DELETE ROWS;

UPDATE t SET d = 4 WHERE id % 3 = 0;
DELETE FROM t WHERE id > 2000;
REFRESH MATERIALIZED VIEW CONCURRENTLY m;
UPDATE copied SET b = 0 WHERE id % 2 = 0;
DELETE FROM temporary WHERE id % 2 = 0;
COPY emptied FROM PROGRAM 'seq 3000';
SELECT digest('m'), digest('copied'), digest('temporary'), digest('emptied');

REFRESH MATERIALIZED VIEW m WITH NO DATA;
TABLE m; -- fails
REFRESH MATERIALIZED VIEW m;
SELECT digest('m');
SELECT bool_and(amname = :'method') FROM pg_class c JOIN pg_am a ON a.oid = relam
WHERE relname IN ('t', 'copied', 'm', 'heir', 'temporary');
