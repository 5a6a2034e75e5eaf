CREATE FUNCTION holo.table_report(regclass)
    RETURNS TABLE (segments bigint, segment_rows bigint, dead_rows bigint, anchors bigint,
                   column_bytes bigint, row_id_bytes bigint, memtable_bytes bigint,
                   anchor_bytes bigint, free_bytes bigint)
    AS 'MODULE_PATHNAME', 'holo_sql_table_report' LANGUAGE C STRICT STABLE ROWS 1;
CREATE FUNCTION holo.segment_report(regclass)
    RETURNS TABLE (number integer, id uuid, rows bigint, dead_rows bigint, column_bytes bigint,
                   row_id_bytes bigint, object text, cold_bytes bigint, orientation text)
    AS 'MODULE_PATHNAME', 'holo_sql_segment_report' LANGUAGE C STRICT STABLE ROWS 10;
CREATE FUNCTION holo.column_report(regclass)
    RETURNS TABLE (name name, encoding text, stored_bytes bigint, plain_bytes bigint)
    AS 'MODULE_PATHNAME', 'holo_sql_column_report' LANGUAGE C STRICT STABLE ROWS 100;

CREATE VIEW holo.tables AS
    SELECT c.oid::regclass AS relation, r.*,
           pg_indexes_size(c.oid) AS index_bytes,
           coalesce(pg_total_relation_size(c.reltoastrelid), 0) AS toast_bytes,
           pg_total_relation_size(c.oid) AS total_bytes
    FROM pg_class c, holo.table_report(c.oid) r
    WHERE c.relam = (SELECT oid FROM pg_am WHERE amname = 'holo')
        AND (c.relnamespace <> 'holo'::regnamespace OR pg_relation_size(c.oid) > 0);

CREATE VIEW holo.segments AS
    SELECT c.oid::regclass AS relation, r.*
    FROM pg_class c, holo.segment_report(c.oid) r
    WHERE c.relam = (SELECT oid FROM pg_am WHERE amname = 'holo');

CREATE VIEW holo.columns AS
    SELECT c.oid::regclass AS relation, r.name,
           sum(r.stored_bytes)::bigint AS stored_bytes, sum(r.plain_bytes)::bigint AS plain_bytes,
           array_agg(DISTINCT r.encoding) AS encodings
    FROM pg_class c, holo.column_report(c.oid) r
    WHERE c.relam = (SELECT oid FROM pg_am WHERE amname = 'holo')
    GROUP BY 1, 2;

GRANT SELECT ON holo.tables, holo.segments, holo.columns TO PUBLIC;
