# Batches of upserts that meet: they lock in the order of their rows, and as strongly as on heap.
# Heap has 17 waits and 4 errors.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, n int);
    INSERT INTO t SELECT i, 0 FROM generate_series(1, 6) i;
}
setup { CALL place(); }
setup { INSERT INTO t VALUES (7, 0); }
teardown { DROP TABLE t; }

session a
setup { BEGIN; }
step batch { INSERT INTO t VALUES (4, 1), (9, 1), (2, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1; }
step fresh { INSERT INTO t VALUES (8, 1), (9, 1) ON CONFLICT DO NOTHING; }
step guarded { INSERT INTO t VALUES (2, 0), (7, 0) ON CONFLICT (id) DO UPDATE SET n = 9 WHERE excluded.n > t.n; }
step same_key { INSERT INTO t VALUES (3, 1), (7, 1) ON CONFLICT (id) DO UPDATE SET id = excluded.id; }
step merge { MERGE INTO t USING (VALUES (2), (7)) v (i) ON id = i WHEN MATCHED THEN UPDATE SET n = 5; }
step share { SELECT FROM t WHERE id = 2 FOR SHARE; }
step mend { UPDATE t SET n = 4 WHERE id = 2; }
step last { INSERT INTO t VALUES (6, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1; }
step commit { COMMIT; }
step rollback { ROLLBACK; }

session b
step b_batch
{
    INSERT INTO t VALUES (1, 10), (2, 10), (9, 10), (6, 10)
    ON CONFLICT (id) DO UPDATE SET n = t.n + 10 RETURNING *, xmax = 0 AS is_new;
}
step b_new { INSERT INTO t VALUES (10, 10), (9, 10) ON CONFLICT (id) DO UPDATE SET n = t.n + 10 RETURNING *; }
step b_divide { INSERT INTO t VALUES (2) ON CONFLICT (id) DO UPDATE SET n = 100 / t.n RETURNING *; }
step b_insert { INSERT INTO t VALUES (4, 10); }
step b_ignore { INSERT INTO t VALUES (1, 10), (2, 10) ON CONFLICT DO NOTHING; }
step b_merge { MERGE INTO t USING (VALUES (1), (2)) v (i) ON id = i WHEN MATCHED THEN UPDATE SET n = n + 10; }
step b_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_hold_key { BEGIN; SELECT FROM t WHERE id = 2 FOR KEY SHARE; }
step b_end { END; }

session c
step free_keys { SELECT id FROM t ORDER BY id FOR KEY SHARE SKIP LOCKED; }
step free_rows { SELECT id FROM t ORDER BY id FOR SHARE SKIP LOCKED; }
step compact { CALL compact(); }
step show { SELECT * FROM t ORDER BY id; TABLE trees_are_whole; }

permutation batch free_keys free_rows commit
permutation guarded free_keys free_rows compact commit
permutation same_key free_keys free_rows commit
permutation merge free_keys free_rows commit
permutation b_hold_key batch commit b_end show

# A batch that waits holds the rows before that one, and none after it.
permutation batch b_batch free_rows last commit show
permutation batch b_batch compact rollback show
permutation guarded b_batch commit show
permutation merge b_batch commit show
permutation share b_batch commit show
permutation fresh b_new commit show
permutation fresh b_new rollback show

# Nothing is computed from a row that another transaction may yet change.
permutation share b_divide mend commit

permutation batch b_insert commit
permutation batch b_insert rollback
permutation batch b_ignore commit show
permutation guarded b_ignore commit
permutation batch b_merge commit show
permutation batch b_merge rollback show
permutation merge b_merge compact commit show

permutation b_repeatable batch commit compact b_batch b_end
permutation b_repeatable fresh b_new commit b_end
permutation b_repeatable batch b_batch rollback b_end show
permutation b_repeatable guarded b_batch commit b_end show
