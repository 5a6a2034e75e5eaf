# Write skew on a foreign table fails, and a transaction's snapshot outlasts a move to the server.

setup
{
    DO $$ BEGIN
        EXECUTE format('CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint %L)',
                       'file://' || current_setting('data_directory') || '/test_lake');
    END $$;
    CREATE FOREIGN TABLE f (id int, is_on_call bool) SERVER lake;
    INSERT INTO f VALUES (1, true), (2, true);
}
setup { DO 'BEGIN PERFORM holo.flush(''f''); END'; }
teardown { DROP FOREIGN TABLE f; DROP SERVER lake; }

session first
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step count1 { SELECT count(*) FROM f WHERE is_on_call; }
step leave1 { UPDATE f SET is_on_call = false WHERE id = 1; }
step commit1 { COMMIT; }

session second
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step count2 { SELECT count(*) FROM f WHERE is_on_call; }
step leave2 { UPDATE f SET is_on_call = false WHERE id = 2; }
step commit2 { COMMIT; }
step compact { DO 'BEGIN PERFORM holo.compact(''f''); END'; }

permutation count1 count2 leave1 leave2 commit1 commit2
permutation count1 leave2 commit2 compact count1 commit1
