-- The options ttl_column and ttl in DDL. tap/expiry has the deletions.
SET default_table_access_method = holo;
CREATE VIEW options AS
    SELECT relname, reloptions FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND reloptions IS NOT NULL ORDER BY 1;
CREATE TABLE t (k int, at timestamptz, note text) PARTITION BY LIST (k)
    WITH (orientation = 'Row, Column', ttl_column = 'AT', ttl = '90 days');
CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2) WITH (ttl = '0');

-- They follow their column.
ALTER TABLE t RENAME at TO "Seen, at";
ALTER TABLE t ALTER "Seen, at" TYPE date;
TABLE options;
ALTER TABLE t ALTER "Seen, at" TYPE text;

-- What is refused.
ALTER TABLE t SET (ttl_column = 'note');
ALTER TABLE t SET (ttl_column = 'xmin');
ALTER TABLE t SET (ttl_column = 'none');
ALTER TABLE t SET (ttl_column = 'k, note');
ALTER TABLE t SET (ttl_column = '');
ALTER TABLE t RESET (ttl_column);
ALTER TABLE t SET (ttl = 90);
ALTER TABLE t SET (ttl = '1 day -1 hour');
ALTER TABLE t SET (ttl = '2000 years');
ALTER TABLE t SET (ttl = 'soon');
CREATE TEMP TABLE passing (at date) WITH (ttl_column = 'at', ttl = '1 day');
CREATE MATERIALIZED VIEW frozen WITH (ttl_column = 'at', ttl = '1 day') AS SELECT now() AS at;

-- Without a ttl, the column is only remembered.
ALTER TABLE t1 RESET (ttl);
TABLE options;
ALTER TABLE t DROP "Seen, at";
TABLE options;

DROP TABLE t;
DROP VIEW options;
