CREATE FUNCTION holo.validate_options(text[], oid) RETURNS void
    AS 'MODULE_PATHNAME', 'holo_sql_validate_options' LANGUAGE C STRICT;
CREATE FUNCTION holo.foreign_handler() RETURNS fdw_handler
    AS 'MODULE_PATHNAME', 'holo_foreign_handler' LANGUAGE C;
CREATE FOREIGN DATA WRAPPER holo_s3 HANDLER holo.foreign_handler VALIDATOR holo.validate_options;

CREATE FUNCTION holo.clear_cache() RETURNS void
    AS 'MODULE_PATHNAME', 'holo_sql_clear_cache' LANGUAGE C;
REVOKE ALL ON FUNCTION holo.clear_cache() FROM PUBLIC;
