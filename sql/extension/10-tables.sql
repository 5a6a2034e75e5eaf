\echo Use "CREATE EXTENSION holo" to load this file. \quit

GRANT USAGE ON SCHEMA holo TO PUBLIC;

CREATE FUNCTION holo.handler(internal) RETURNS table_am_handler
    AS 'MODULE_PATHNAME', 'holo_handler' LANGUAGE C;
CREATE ACCESS METHOD holo TYPE TABLE HANDLER holo.handler;

CREATE FUNCTION holo.flush(regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'holo_sql_flush' LANGUAGE C STRICT;
CREATE FUNCTION holo.compact(regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'holo_sql_compact' LANGUAGE C STRICT;

-- A COPY goes through pg_stat_statements's hook as a call of this, if that library was loaded first.
CREATE PROCEDURE holo.resume_copy() AS 'MODULE_PATHNAME', 'holo_sql_resume_copy' LANGUAGE C;
