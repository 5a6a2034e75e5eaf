
-- PostgreSQL is the catalog of the Iceberg tables: one for each root and server. None of this is
-- dumped, since the next export makes it anew. A signature is a hash that tells whether something
-- has changed.
CREATE TABLE holo.cold_exports (
    root regclass,
    server uuid,
    table_uuid uuid NOT NULL,
    sequence bigint NOT NULL,
    schema_id integer NOT NULL,
    origin bigint NOT NULL, -- of the copy of the database that wrote it, and the server's URL
    schema_signature bigint NOT NULL,
    signature bigint NOT NULL,
    list_key text NOT NULL,
    metadata_key text NOT NULL,
    metadata_location text NOT NULL,
    checked_at timestamptz, -- when it was last known to be up to date
    PRIMARY KEY (root, server)
) USING heap;

-- What each home held when it was exported: the visible rows of each part and of the memtable.
CREATE TABLE holo.cold_export_sources (
    root regclass,
    server uuid,
    source regclass,
    signature bigint NOT NULL,
    piece_ids bigint[] NOT NULL,
    piece_rows bigint[] NOT NULL,
    PRIMARY KEY (root, server, source)
) USING heap;

-- The files of the current snapshot, each with its record in Avro. A manifest's source is 0.
CREATE TABLE holo.cold_export_files (
    root regclass,
    server uuid,
    source regclass,
    signature bigint,
    kind integer NOT NULL,
    key text NOT NULL,
    sequence bigint NOT NULL,
    rows bigint NOT NULL,
    bytes bigint NOT NULL,
    description bytea NOT NULL,
    PRIMARY KEY (root, server, source, signature)
) USING heap;

-- No row unless the caller may read `through`, which is the home's table or one of its parents.
CREATE FUNCTION holo.cold_report(home regclass, through regclass)
    RETURNS TABLE (objects bigint, cold_bytes bigint, cold_rows bigint, unexported_rows bigint,
                   is_current boolean)
    AS 'MODULE_PATHNAME', 'holo_sql_cold_report' LANGUAGE C STRICT ROWS 1;

CREATE VIEW holo.cold_tables WITH (security_barrier) AS
    SELECT family.relation, s.name AS server, e.metadata_location,
           sum(r.objects)::bigint AS objects,
           sum(r.cold_bytes)::bigint AS cold_bytes,
           sum(r.cold_rows)::bigint AS cold_rows,
           sum(r.unexported_rows)::bigint AS unexported_rows,
           CASE WHEN bool_and(r.is_current) THEN interval '0'
                ELSE statement_timestamp() - e.checked_at END AS lag
    FROM holo.live_homes h
    LEFT JOIN holo.cold_servers s ON s.id = h.server
    LEFT JOIN holo.cold_exports e
        ON e.root = coalesce(pg_partition_root(h.shown), h.shown) AND e.server = h.server,
    LATERAL (SELECT h.shown UNION SELECT pg_partition_ancestors(h.shown)) family (relation),
    holo.cold_report(h.relation, family.relation) r
    GROUP BY family.relation, s.name, e.metadata_location, e.checked_at;

-- What Iceberg's JDBC catalog and PyIceberg's SQL catalog read. A catalog is named after a server.
CREATE VIEW holo.iceberg_tables WITH (security_barrier) AS
    SELECT s.name::text AS catalog_name, n.nspname::text AS table_namespace,
           c.relname::text AS table_name, e.metadata_location,
           NULL::text AS previous_metadata_location, 'TABLE'::text AS iceberg_type
    FROM holo.cold_exports e
    JOIN holo.cold_servers s ON s.id = e.server
    JOIN pg_class c ON c.oid = e.root
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid)
        AND NOT c.relispartition; -- one that was just attached waits to be retired

CREATE VIEW holo.iceberg_namespace_properties AS
    SELECT DISTINCT catalog_name, table_namespace AS namespace, 'exists'::text AS property_key,
                    'true'::text AS property_value
    FROM holo.iceberg_tables;

GRANT SELECT ON holo.cold_tables, holo.iceberg_tables, holo.iceberg_namespace_properties TO PUBLIC;
