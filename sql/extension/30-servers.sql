CREATE FUNCTION holo.validate_options(text[], oid) RETURNS void
    AS 'MODULE_PATHNAME', 'holo_sql_validate_options' LANGUAGE C STRICT;
CREATE FUNCTION holo.foreign_handler() RETURNS fdw_handler
    AS 'MODULE_PATHNAME', 'holo_foreign_handler' LANGUAGE C;
CREATE FOREIGN DATA WRAPPER holo_s3 HANDLER holo.foreign_handler VALIDATOR holo.validate_options;

CREATE VIEW holo.cold_servers AS
    SELECT o.option_value::uuid AS id, s.srvname AS name
    FROM pg_foreign_server s JOIN pg_foreign_data_wrapper w ON w.oid = s.srvfdw,
         pg_options_to_table(CASE WHEN w.fdwname = 'holo_s3' THEN s.srvoptions END) o
    WHERE o.option_name = 'id';

CREATE FUNCTION holo.clear_cache() RETURNS void
    AS 'MODULE_PATHNAME', 'holo_sql_clear_cache' LANGUAGE C;
REVOKE ALL ON FUNCTION holo.clear_cache() FROM PUBLIC;
