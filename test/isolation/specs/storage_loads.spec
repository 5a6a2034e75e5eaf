# A load is rows of its transaction, to snapshots, unique checks and cached scans alike.

setup
{
    CREATE TABLE t (id int PRIMARY KEY) USING holo;
    INSERT INTO t VALUES (-1), (-2);
}
teardown { DROP TABLE t; }

session loader
setup { BEGIN; }
step load { COPY t FROM PROGRAM 'seq 200000'; }
step l_delete { DELETE FROM t WHERE id IN (-1, 5); }
step l_commit { COMMIT; }
step l_rollback { ROLLBACK; }

session other
step begin_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; }
step count { SELECT count(*), min(id) FROM t; }
step insert { INSERT INTO t VALUES (7); }
step finish { END; }

session upkeep
step compact { SELECT holo.compact('t'); }
step vacuum { VACUUM t; }

permutation compact load l_delete count insert compact vacuum l_commit count
permutation load l_delete count insert l_rollback compact vacuum count
permutation begin_repeatable load l_commit compact vacuum count finish count
