-- holo.tables, holo.segments and holo.columns.
CREATE SCHEMA views;
SET search_path = views;
CREATE TABLE t (id int PRIMARY KEY, gone int, secret text, wide text) USING holo;
ALTER TABLE t ALTER wide SET STORAGE external;
CREATE TABLE plain (a int);
CREATE VIEW sizes AS
    SELECT segments, segment_rows, dead_rows, column_bytes > 0 AS has_columns,
        memtable_bytes > 0 AS has_memtable,
        index_bytes = pg_relation_size('t_pkey') AS index_is_apart,
        column_bytes + row_id_bytes + memtable_bytes + free_bytes + index_bytes + toast_bytes
            <= total_bytes AS parts_fit
    FROM holo.tables WHERE relation = 't'::regclass;
TABLE sizes;

INSERT INTO t SELECT i, i, 'password ' || i % 3 FROM generate_series(1, 1000) i;
INSERT INTO t VALUES (0, 0, '', repeat('w', 100000));
TABLE sizes;
SELECT toast_bytes > 100000 AS has_toast FROM holo.tables WHERE relation = 't'::regclass;
SELECT holo.compact('t');
TABLE sizes;
SELECT s.relation, number, rows, s.dead_rows,
    (s.column_bytes, s.row_id_bytes) = (t.column_bytes, t.row_id_bytes) AS adds_up
FROM holo.segments s JOIN holo.tables t USING (relation) WHERE s.relation = 't'::regclass;

DELETE FROM t WHERE id > 900;
SELECT anchors + dead_rows AS deleted FROM holo.tables WHERE relation = 't'::regclass;
SELECT holo.compact('t');
TABLE sizes;

ALTER TABLE t DROP gone, ADD unflushed int;
CREATE VIEW described AS
    SELECT name, stored_bytes > 0 AS is_stored, cardinality(encodings) AS encodings
    FROM holo.columns WHERE relation = 't'::regclass AND name IN ('id', 'secret') ORDER BY 1;
TABLE described;

-- Other kinds of relation have no rows.
SELECT count(*) FROM (VALUES ('plain'::regclass), ('t_pkey'), ('sizes'), (0)) AS other (relation),
    holo.table_report(relation);

-- Anyone sees sizes. A column's details need the right to read all of it.
CREATE ROLE regress_views_reader;
GRANT USAGE ON SCHEMA views TO regress_views_reader;
GRANT SELECT ON sizes, described TO regress_views_reader;
GRANT SELECT (id) ON t TO regress_views_reader;
SET ROLE regress_views_reader;
SELECT rows FROM holo.segments WHERE relation = 't'::regclass;
TABLE described;
RESET ROLE;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
SET ROLE regress_views_reader;
TABLE described;
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA views CASCADE;
DROP ROLE regress_views_reader;
