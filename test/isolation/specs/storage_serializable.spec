# Write skew is caught wherever the rows lie, and when they move between the read and the write.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, n int) USING holo;
    INSERT INTO t VALUES (1, 0), (2, 0);
}
teardown { DROP TABLE t; }

session a
step a_begin { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_lookup { SET LOCAL enable_seqscan = off; SELECT n FROM t WHERE id = 2; }
step a_key { SET LOCAL enable_seqscan = off; SELECT id FROM t WHERE id = 2; }
step a_scan { SELECT sum(n) FROM t; }
step a_delete { DELETE FROM t WHERE id = 1; }
step a_commit { COMMIT; }

session b
step b_begin { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_lookup { SET LOCAL enable_seqscan = off; SELECT n FROM t WHERE id = 1; }
step b_key { SET LOCAL enable_seqscan = off; SELECT id FROM t WHERE id = 1; }
step b_scan { SELECT sum(n) FROM t; }
step b_delete { DELETE FROM t WHERE id = 2; }
step b_commit { COMMIT; }

session upkeep
step flush { SELECT holo.flush('t'); }
step vacuum { VACUUM t; }

permutation flush a_begin b_begin a_lookup b_lookup a_delete b_delete a_commit b_commit
permutation a_begin b_begin a_lookup b_lookup flush a_delete b_delete a_commit b_commit
permutation flush a_begin b_begin a_lookup a_delete b_lookup b_delete a_commit b_commit
permutation flush a_begin b_begin a_scan a_delete b_scan b_delete a_commit b_commit

# These index-only scans do not visit the table.
permutation flush vacuum a_begin b_begin a_key b_key a_delete b_delete a_commit b_commit
