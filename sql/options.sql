-- holo's options, through each kind of DDL.
CREATE SCHEMA options;
SET search_path = options;
CREATE VIEW stored AS
    SELECT relname, amname, reloptions FROM pg_class LEFT JOIN pg_am ON pg_am.oid = relam
    WHERE relnamespace = 'options'::regnamespace
        AND relkind IN ('r', 'm') ORDER BY 1;

CREATE TABLE t (a int, b text, "Odd, ""name" date, j json) USING holo
    WITH (fillfactor = 70, orientation = 'column', clustering_key = 'A, b DESC',
          toast.autovacuum_enabled = false);
TABLE stored;

-- SET and RESET, beside heap's options.
ALTER TABLE t SET (clustering_key = ' "Odd, ""name" nulls first,b asc ');
ALTER TABLE t RESET (fillfactor);
TABLE stored;
ALTER TABLE t SET (autovacuum_enabled = false, clustering_key = b), RESET (orientation);
TABLE stored;
ALTER TABLE t RESET (clustering_key), SET (clustering_key = 'c, a'), ADD c int;
ALTER TABLE t RESET (autovacuum_enabled);
TABLE stored;
BEGIN;
ALTER TABLE t RESET (clustering_key);
TABLE stored;
ROLLBACK;

-- Bad values leave the table as it was.
ALTER TABLE t SET (clustering = 'a');
ALTER TABLE t SET (fillfactor = 5, clustering_key = 'b');
ALTER TABLE t SET (toast.clustering_key = 'a');
ALTER TABLE t SET (clustering_key);
ALTER TABLE t SET (clustering_key = 'a', clustering_key = 'b');
ALTER TABLE t SET (clustering_key = '');
ALTER TABLE t SET (clustering_key = 'a,');
ALTER TABLE t SET (clustering_key = 'a, "a" desc');
ALTER TABLE t SET (clustering_key = 'a b');
ALTER TABLE t SET (clustering_key = 'a nulls');
ALTER TABLE t SET (clustering_key = '"a');
ALTER TABLE t SET (clustering_key = '""');
ALTER TABLE t SET (clustering_key = 'lower(b)');
ALTER TABLE t SET (clustering_key = 'missing');
ALTER TABLE t SET (clustering_key = 'ctid');
ALTER TABLE t SET (clustering_key = 'j');
ALTER TABLE t SET (orientation = 'diagonal');
ALTER TABLE t SET (orientation = 'row,row');
ALTER TABLE t SET (orientation = '');
ALTER TABLE t SET (clustering_key = 'zorder(a, c)');
SELECT format('ALTER TABLE t SET (clustering_key = %L)', string_agg('c' || i, ',')) AS too_long
    FROM generate_series(1, 33) i \gset
:too_long;
CREATE TABLE bad (a int) USING holo WITH (clustering_key = 'b');
CREATE TABLE bad (a int) WITH (clustering_key = 'a');
CREATE TABLE IF NOT EXISTS t (b int) USING holo WITH (clustering_key = 'b');
BEGIN READ ONLY;
ALTER TABLE t SET (clustering_key = 'b');
ROLLBACK;
CREATE ROLE regress_options_stranger;
GRANT USAGE ON SCHEMA options TO regress_options_stranger;
SET ROLE regress_options_stranger;
ALTER TABLE t SET (clustering_key = 'b');
RESET ROLE;
DROP OWNED BY regress_options_stranger;
DROP ROLE regress_options_stranger;
TABLE stored;

-- The key follows its columns, in children too.
CREATE DOMAIN grade AS int;
ALTER TABLE t ADD g grade, SET (clustering_key = 'a desc nulls last, g, c, b');
CREATE TABLE child () INHERITS (t) USING holo WITH (clustering_key = 'c, a');
INSERT INTO t (a, b, c) VALUES (1, 'x', 2);
ALTER TABLE t RENAME a TO "order";
ALTER TABLE t RENAME j TO a;
ALTER TABLE t ALTER c TYPE numeric;
ALTER TABLE t ALTER c TYPE json USING to_json(c);
DROP DOMAIN grade CASCADE;
TABLE stored;
ALTER TABLE t DROP c, DROP "order", SET (fillfactor = 90);
TABLE stored;
DROP TABLE child;

-- Rewrites keep the options. A heap table cannot have them.
VACUUM FULL t;
ALTER TABLE t SET UNLOGGED;
ALTER TABLE t SET ACCESS METHOD holo;
TABLE stored;
ALTER TABLE t SET ACCESS METHOD heap, SET (clustering_key = 'b');
ALTER TABLE t SET ACCESS METHOD heap;
TABLE stored;
ALTER TABLE t SET (clustering_key = 'b');
ALTER TABLE t SET ACCESS METHOD holo, SET (clustering_key = 'b desc');
SELECT b FROM t;

-- Other ways to create a table.
CREATE TABLE copied (x) USING holo WITH (clustering_key = 'x') AS SELECT b FROM t;
CREATE MATERIALIZED VIEW made USING holo WITH (clustering_key = 'b') AS SELECT b FROM t;
REFRESH MATERIALIZED VIEW made;
ALTER MATERIALIZED VIEW made SET (fillfactor = 50);
ALTER MATERIALIZED VIEW made RENAME b TO y;
SET default_table_access_method = holo;
CREATE FUNCTION create_twice() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..2 LOOP
        DROP TABLE IF EXISTS cached, explained;
        CREATE TABLE cached (a int) WITH (clustering_key = 'a');
        EXECUTE 'EXPLAIN CREATE TABLE planned WITH (clustering_key = a) AS SELECT 1 a';
        EXECUTE 'EXPLAIN ANALYZE CREATE TABLE explained WITH (clustering_key = a) AS SELECT 1 a';
    END LOOP;
END $$;
SELECT create_twice();
CREATE TEMP TABLE passing (a int) WITH (clustering_key = 'a');
SELECT reloptions FROM pg_class WHERE oid = 'passing'::regclass;
RESET default_table_access_method;
TABLE stored;

DROP MATERIALIZED VIEW made;
DROP TABLE t, copied, cached, explained, passing;
DROP FUNCTION create_twice;
DROP VIEW stored;
DROP SCHEMA options;
