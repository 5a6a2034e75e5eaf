# Writers of a foreign table wait, recheck and fail as those of heap do. Each step runs on `f`, which
# has a foreign partition, and on its heap twin `h`.

setup
{
    DO $$ BEGIN
        EXECUTE format('CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint %L)',
                       'file://' || current_setting('data_directory') || '/test_lake');
    END $$;
    CREATE TABLE f (id int, v int) PARTITION BY RANGE (id);
    CREATE FOREIGN TABLE f_cold (v int, id int) SERVER lake;
    ALTER TABLE f ATTACH PARTITION f_cold FOR VALUES FROM (0) TO (10);
    CREATE TABLE f_hot PARTITION OF f DEFAULT;
    CREATE TABLE h (id int, v int);
    INSERT INTO h VALUES (1, 1), (2, 2), (10, 10);
    INSERT INTO f TABLE h;
    CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        RAISE NOTICE 'before: % to %', OLD.v, NEW.v;
        RETURN NEW;
    END $$;
    CREATE TRIGGER announce BEFORE UPDATE ON f FOR EACH ROW WHEN (NEW.v > 100) EXECUTE FUNCTION announce();
    CREATE TRIGGER announce BEFORE UPDATE ON h FOR EACH ROW WHEN (NEW.v > 100) EXECUTE FUNCTION announce();
}
setup { DO 'BEGIN PERFORM holo.flush(''f''); END'; }
teardown { SET client_min_messages = warning; DROP TABLE f, h; DROP SERVER lake; DROP FUNCTION announce; }

session first
setup { BEGIN; }
step change { UPDATE f SET v = v + 10 WHERE id = 1; UPDATE h SET v = v + 10 WHERE id = 1; }
step remove { DELETE FROM f WHERE id = 1; DELETE FROM h WHERE id = 1; }
step share { SELECT FROM f, h WHERE f.id = 1 AND h.id = 1 FOR SHARE; }
step commit { COMMIT; }
step abort { ROLLBACK; }

session foreign
step f_repeat { SET default_transaction_isolation = 'repeatable read'; }
step f_add { UPDATE f SET v = v + 100 RETURNING *; }
step f_stale { DELETE FROM f WHERE v < 5 RETURNING *; }
step f_drop { DELETE FROM f WHERE id = 1 RETURNING *; }
step f_join { UPDATE f SET v = f.v + o.v FROM f o WHERE o.id = 2 AND f.id = 1 RETURNING f.*; }
step f_lock { SELECT * FROM f WHERE id < 10 ORDER BY id FOR UPDATE; }
step f_skip { SELECT * FROM f ORDER BY id FOR UPDATE SKIP LOCKED; }
step f_nowait
{
    DO $$ BEGIN PERFORM FROM f FOR NO KEY UPDATE NOWAIT;
    EXCEPTION WHEN lock_not_available THEN RAISE NOTICE 'locked'; END $$;
}
step f_off { SET holo.enable_vectorized = off; }
teardown { RESET ALL; }

session heap
step h_repeat { SET default_transaction_isolation = 'repeatable read'; }
step h_add { UPDATE h SET v = v + 100 RETURNING *; }
step h_stale { DELETE FROM h WHERE v < 5 RETURNING *; }
step h_drop { DELETE FROM h WHERE id = 1 RETURNING *; }
step h_join { UPDATE h SET v = h.v + o.v FROM h o WHERE o.id = 2 AND h.id = 1 RETURNING h.*; }
step h_lock { SELECT * FROM h WHERE id < 10 ORDER BY id FOR UPDATE; }
step h_skip { SELECT * FROM h ORDER BY id FOR UPDATE SKIP LOCKED; }
teardown { RESET ALL; }

permutation change f_join h_join commit
permutation change f_stale h_stale commit
permutation change f_drop h_drop commit
permutation remove f_drop h_drop commit
permutation change f_lock h_lock commit
permutation change f_off f_join h_join commit
permutation change f_off f_stale h_stale commit
permutation remove f_lock h_lock commit
permutation share f_join h_join commit
permutation change f_skip h_skip f_nowait commit
permutation change f_repeat h_repeat f_add h_add commit
permutation remove f_repeat h_repeat f_stale h_stale commit
permutation remove f_repeat h_repeat f_stale h_stale abort

# A BEFORE trigger fires once, and sees the latest version. Notices come in order with one waiter.
permutation change f_add commit
permutation change h_add commit
permutation remove f_add commit
