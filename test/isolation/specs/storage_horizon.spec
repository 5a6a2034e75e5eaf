# A transaction that was running when holo.compact began, and has ended since, holds it back only
# if its statement may still read with the snapshot that it began with.
setup
{
    CREATE TABLE t (id int) USING holo;
    INSERT INTO t SELECT generate_series(1, 10);
}
teardown { DROP TABLE t; }

session passer
step begin { BEGIN; LOCK t IN SHARE UPDATE EXCLUSIVE MODE; INSERT INTO t VALUES (11); }
step commit { COMMIT; }

session caller
step delete { DELETE FROM t WHERE id <= 5; }
step compact { SELECT holo.compact('t'); }
step compact_and_read { SELECT holo.compact('t'), (SELECT count(*) FROM t); }
step look { SELECT segment_rows FROM holo.tables WHERE relation = 't'::regclass; }

permutation begin delete compact commit look
permutation begin delete compact_and_read commit look
