# Partitions share an Iceberg table, and a flush that waits for it holds nothing that another needs.

setup
{
    DO $$ BEGIN
        EXECUTE format('CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint %L)',
                       'file://' || current_setting('data_directory') || '/lake');
    END $$;
    CREATE TABLE t (n int) PARTITION BY LIST (n);
    CREATE TABLE a PARTITION OF t FOR VALUES IN (1) USING holo;
    CREATE TABLE b PARTITION OF t FOR VALUES IN (2) USING holo;
}
setup { CALL holo.move_to_cold('t', 'lake'); }
setup { INSERT INTO t VALUES (1), (2); }
teardown { DROP TABLE t; DROP SERVER lake; }

session first
step start { BEGIN; SELECT holo.flush('a'); }
step finish { SELECT holo.flush('b'); COMMIT; }

session second
step flush { SELECT holo.flush('b'); }
step report { SELECT cold_rows, unexported_rows FROM holo.cold_tables WHERE relation = 't'::regclass; }

permutation start flush finish report
