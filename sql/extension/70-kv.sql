
CREATE FUNCTION holo.kv_slot(db smallint, key bytea, field bytea) RETURNS bigint
    AS 'MODULE_PATHNAME', 'holo_sql_kv_slot' LANGUAGE C IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION holo.kv_id(db smallint, key bytea, field bytea) RETURNS uuid
    AS 'MODULE_PATHNAME', 'holo_sql_kv_id' LANGUAGE C IMMUTABLE PARALLEL SAFE;

-- src/pg/kv/table.c knows these columns and indexes.
CREATE TABLE holo.kv (
    db smallint NOT NULL DEFAULT 0,
    key bytea NOT NULL,
    field bytea,
    type "char" NOT NULL DEFAULT 's',
    expires bigint,
    members bigint,
    score double precision,
    value bytea,
    slot bigint GENERATED ALWAYS AS (holo.kv_slot(db, key, field)) STORED,
    id uuid GENERATED ALWAYS AS (holo.kv_id(db, key, field)) STORED,
    PRIMARY KEY (slot, id)
) USING holo WITH (orientation = 'row');
CREATE INDEX kv_scores ON holo.kv (slot, score, substr(field, 1, 512)) WHERE score IS NOT NULL;

DO $$
BEGIN
    IF (SELECT 'lz4' = ANY (enumvals) FROM pg_settings WHERE name = 'default_toast_compression') THEN
        ALTER TABLE holo.kv ALTER value SET COMPRESSION lz4;
    END IF;
END
$$;

-- Until it is used, pg_dump leaves the table out, and so needs no right to read it.
CREATE FUNCTION holo.kv_include_in_dumps() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE pg_extension SET extconfig = extconfig || TG_RELID, extcondition = extcondition || ''::text
    WHERE extname = 'holo' AND TG_RELID <> ALL (extconfig);
    RETURN NULL;
END
$$;
REVOKE EXECUTE ON FUNCTION holo.kv_include_in_dumps FROM PUBLIC;
CREATE TRIGGER include_in_dumps BEFORE INSERT ON holo.kv
    EXECUTE FUNCTION holo.kv_include_in_dumps();
ALTER TABLE holo.kv ENABLE ALWAYS TRIGGER include_in_dumps;

CREATE FUNCTION holo.kv_unpack(type "char", packed bytea)
    RETURNS TABLE (field bytea, value bytea, score double precision)
    AS 'MODULE_PATHNAME', 'holo_sql_kv_unpack' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE ROWS 10;

CREATE VIEW holo.kv_entries WITH (security_invoker) AS
SELECT k.db::integer, k.key,
       CASE k.type WHEN 's' THEN 'string' WHEN 'h' THEN 'hash' WHEN 'm' THEN 'set' ELSE 'zset' END
           AS type,
       e.field, coalesce(e.value, convert_to(e.score::text, 'UTF8')) AS value,
       CASE WHEN k.expires >= 9e15 THEN 'infinity' ELSE to_timestamp(k.expires / 1000.0) END
           AS expires_at
FROM holo.kv k, LATERAL (
    SELECT NULL::bytea AS field, k.value, NULL::double precision AS score WHERE k.type = 's'
    UNION ALL
    SELECT * FROM holo.kv_unpack(k.type, k.value) WHERE k.type <> 's'
    UNION ALL
    (SELECT m.field, m.value, m.score FROM holo.kv m
     WHERE k.members IS NOT NULL AND m.slot = ~k.slot AND m.key = k.key OFFSET 0)
) e
WHERE k.field IS NULL
    AND (k.expires IS NULL OR k.expires >= extract(epoch FROM statement_timestamp()) * 1000);
GRANT SELECT ON holo.kv_entries TO PUBLIC;

CREATE TABLE holo.kv_exposed (
    prefix text PRIMARY KEY CHECK (prefix <> ''),
    relation regclass NOT NULL
) USING heap;
GRANT SELECT ON holo.kv_exposed TO PUBLIC;

CREATE FUNCTION holo.kv_exposed_changed() RETURNS trigger
    AS 'MODULE_PATHNAME', 'holo_sql_kv_exposed_changed' LANGUAGE C;
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON holo.kv_exposed
    EXECUTE FUNCTION holo.kv_exposed_changed();
ALTER TABLE holo.kv_exposed ENABLE ALWAYS TRIGGER changed;

-- pg_dump keeps the grants on an extension's table, but not its policies. So they are copied into a
-- row, which is dumped, and which brings them back when it is restored.
CREATE TABLE holo.kv_security (switches text NOT NULL, policies text NOT NULL) USING heap;
ALTER TABLE holo.kv_security REPLICA IDENTITY FULL;

CREATE FUNCTION holo.kv_current_security() RETURNS SETOF holo.kv_security
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE holo.kv %s ROW LEVEL SECURITY, %s ROW LEVEL SECURITY',
                  CASE WHEN relrowsecurity THEN 'ENABLE' ELSE 'DISABLE' END,
                  CASE WHEN relforcerowsecurity THEN 'FORCE' ELSE 'NO FORCE' END),
           coalesce(p.script, '')
    FROM pg_class, (
        SELECT string_agg(format('CREATE POLICY %I ON holo.kv AS %s FOR %s TO %s %s %s;', policyname,
                                 permissive, cmd,
                                 (SELECT string_agg(quote_ident(r), ', ') FROM unnest(roles) r),
                                 'USING (' || qual || ')', 'WITH CHECK (' || with_check || ')'),
                          ' ' ORDER BY policyname) AS script
        FROM pg_policies WHERE schemaname = 'holo' AND tablename = 'kv'
    ) p
    WHERE oid = to_regclass('holo.kv') AND (relrowsecurity OR p.script IS NOT NULL)
$$;

CREATE FUNCTION holo.kv_record_security() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_TAG = 'DROP POLICY' OR EXISTS (
        SELECT FROM pg_event_trigger_ddl_commands()
        WHERE object_identity = 'holo.kv' OR object_identity LIKE '% on holo.kv'
    ) THEN
        DELETE FROM holo.kv_security;
        INSERT INTO holo.kv_security SELECT * FROM holo.kv_current_security();
    END IF;
END
$$;

-- If a policy cannot be restored, none is, so that the keys stay hidden.
CREATE FUNCTION holo.kv_restore_security() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM holo.kv_current_security()) THEN
        EXECUTE NEW.switches;
        BEGIN
            EXECUTE NEW.policies;
        EXCEPTION WHEN OTHERS THEN
            RAISE WARNING 'could not restore the policies of holo.kv: %', SQLERRM
                USING DETAIL = NEW.policies;
        END;
    END IF;
    RETURN NULL;
END
$$;

GRANT SELECT ON holo.kv_security TO PUBLIC;
REVOKE EXECUTE ON FUNCTION holo.kv_record_security, holo.kv_restore_security FROM PUBLIC;
CREATE TRIGGER restored AFTER INSERT ON holo.kv_security
    FOR EACH ROW EXECUTE FUNCTION holo.kv_restore_security();
ALTER TABLE holo.kv_security ENABLE ALWAYS TRIGGER restored;
CREATE EVENT TRIGGER holo_kv_security ON ddl_command_end
    WHEN TAG IN ('CREATE POLICY', 'ALTER POLICY', 'DROP POLICY', 'ALTER TABLE')
    EXECUTE FUNCTION holo.kv_record_security();

SELECT pg_extension_config_dump('holo.kv_security', '');
SELECT pg_extension_config_dump('holo.kv_exposed',
                                'WHERE relation::oid IN (SELECT oid FROM pg_class)');

CREATE FUNCTION holo.kv_expose(relation regclass, prefix text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_constraint c, pg_class t
                   WHERE t.oid = relation AND t.relpersistence <> 't' AND c.conrelid = t.oid
                       AND c.contype = 'p' AND NOT c.condeferrable) THEN
        RAISE 'cannot expose % as hashes', relation USING
            ERRCODE = 'object_not_in_prerequisite_state',
            HINT = 'It needs a primary key that is not deferrable, and must not be temporary.';
    END IF;
    DELETE FROM holo.kv_exposed e WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = e.relation);
    INSERT INTO holo.kv_exposed VALUES (prefix, relation)
        ON CONFLICT ON CONSTRAINT kv_exposed_pkey DO UPDATE SET relation = excluded.relation;
END
$$;

CREATE FUNCTION holo.kv_unexpose(prefix text) RETURNS boolean LANGUAGE sql
BEGIN ATOMIC
    WITH gone AS (DELETE FROM holo.kv_exposed e WHERE e.prefix = $1 RETURNING 1)
    SELECT EXISTS (TABLE gone);
END;

CREATE FUNCTION holo.kv_report()
    RETURNS TABLE (pid integer, connections bigint, total_connections bigint, commands bigint,
                   commands_per_second bigint, hits bigint, misses bigint, commits bigint,
                   latency_p50_us bigint, latency_p99_us bigint)
    AS 'MODULE_PATHNAME', 'holo_sql_kv_report' LANGUAGE C VOLATILE ROWS 4;
CREATE VIEW holo.kv_stats AS SELECT * FROM holo.kv_report();
REVOKE EXECUTE ON FUNCTION holo.kv_report() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION holo.kv_report() TO pg_read_all_stats;
GRANT SELECT ON holo.kv_stats TO pg_read_all_stats;
