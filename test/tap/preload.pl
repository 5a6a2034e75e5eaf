# Without shared_preload_libraries, holo says what is missing and harms nothing. Libraries that are
# loaded before it miss nothing.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('preload');
$node->init;
$node->start;

sub is_refused {
    my ($sql) = @_;
    my (undef, undef, $error) = $node->psql('postgres', $sql);
    return like($error, qr/holo must be loaded through "shared_preload_libraries"/, $sql);
}

sub restart_with {
    my ($libraries) = @_;
    $node->append_conf('postgresql.conf', "shared_preload_libraries = '$libraries'");
    return $node->restart;
}

is_refused('CREATE EXTENSION holo');

restart_with('holo');
$node->safe_psql('postgres', q{
    CREATE EXTENSION holo;
    CREATE TABLE t (a int) USING holo WITH (clustering_key = 'a');
    INSERT INTO t VALUES (1), (2);
    SELECT holo.flush('t');
});

restart_with('');
is_refused('SELECT * FROM t');
is_refused('INSERT INTO t VALUES (3)');
is_refused('CREATE TABLE u (a int) USING holo');

restart_with('holo');
is($node->safe_psql('postgres', 'SELECT sum(a) FROM t'), 3, 'the table is as it was');

restart_with('pg_stat_statements, holo');
is($node->safe_psql('postgres', q{
    CREATE EXTENSION pg_stat_statements;
    COPY t FROM PROGRAM 'seq 5000';
    SELECT rows FROM pg_stat_statements WHERE query LIKE 'COPY%';
}), 5000, 'a library that was loaded first sees a COPY');
is($node->safe_psql('postgres', q{
    CREATE TABLE keyed (a int PRIMARY KEY) USING holo;
    CREATE TABLE plain (a int);
    COPY keyed FROM PROGRAM 'seq 3000';
    COPY keyed FROM PROGRAM 'seq 7000' (ON_CONFLICT 'ignore');
    COPY plain FROM PROGRAM 'seq 9';
    SELECT segments > 0 FROM holo.tables WHERE relation = 'keyed'::regclass;
    SELECT rows FROM pg_stat_statements WHERE query ~ '^COPY (keyed|plain)' ORDER BY rows;
}), "t\n9\n3000\n4000", 'and holo still runs it');
like(($node->psql('postgres', 'CALL holo.resume_copy()'))[2], qr/own[ ]use/x, 'only for a COPY');

restart_with('pg_stat_statements, tcn, holo');
like(slurp_file($node->logfile), qr/List holo first/, 'the log says what another library costs');

done_testing();
