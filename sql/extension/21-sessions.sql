CREATE FUNCTION holo.session_report()
    RETURNS TABLE (pid integer, threads integer, memory_bytes bigint, write_delay_ms double precision)
    AS 'MODULE_PATHNAME', 'holo_sql_session_report' LANGUAGE C VOLATILE ROWS 100;

CREATE VIEW holo.sessions AS SELECT * FROM holo.session_report();

REVOKE EXECUTE ON FUNCTION holo.session_report() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION holo.session_report() TO pg_read_all_stats;
GRANT SELECT ON holo.sessions TO pg_read_all_stats;
