# Loads into B-trees a leaf at a time: their shape, their replay, and rival writers.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use HoloNode;
use IPC::Run qw(start);
use PostgreSQL::Test::Utils;
use Symbol qw(gensym);
use Test::More;

my $node = HoloNode->launch(
    'primary', q{
    wal_consistency_checking = btree
    wal_keep_size = 1GB
    shared_buffers = 32MB
    holo.enable_upkeep = off
    autovacuum = off
}, allows_streaming => 1);
$node->sql('CREATE EXTENSION amcheck');
my $standby = $node->launch_standby('standby');
my $folder = PostgreSQL::Test::Utils::tempdir();
my @psql = ('psql', '-XAtq', '-vON_ERROR_STOP=1', '--dbname', $node->connstr('postgres'));

# Returns a statement that loads the rows of a query into %T.
my $file_count = 0;

sub copy_of {
    my ($query, $options) = @_;
    my $path = "$folder/" . ++$file_count;
    $node->sql("COPY ($query) TO '$path'");
    return "COPY %T FROM '$path' " . ($options // q{});
}

sub rows {
    my ($id, $count) = @_;
    return "SELECT $id, nullif(i % 50, 7), repeat(md5((i % 3000)::text), i % 4)
        FROM generate_series(1, $count) i";
}

sub check_indexes {
    my ($server, $table, $check) = @_;
    return $server->error_of(
        "SELECT $check FROM pg_index WHERE indrelid = '$table'::regclass");
}

sub is_well_indexed {
    my ($table, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is(check_indexes($node, $table, 'bt_index_parent_check(indexrelid, true)'), q{}, $name);
}

subtest 'batches of every density' => sub {
    $node->create_twins('t');
    $node->sql('ALTER TABLE t_twin SET UNLOGGED');
    $node->change_twins('t', 'CREATE INDEX ON %T (note DESC, n) INCLUDE (id)');
    for my $load (
        [ 'i * 100', 12_000 ],                      # into an empty tree
        [ 'i * 7919 % 12007 * 100 + 1', 12_000 ],   # as many again, between them
        [ 'i * 4000 + 2', 300 ],                    # a few for each leaf
        [ '-i', 3000 ],                             # before the first
        [ '500002 + i / 90 * 100 + i % 90 + 1', 3000 ])    # all into a few leaves
    {
        $node->change_twins('t', copy_of(rows(@$load)));
    }
    $node->change_twins('t', 'DELETE FROM %T WHERE id < 0;' . copy_of(rows('-2 * i', 2500)));
    is_well_indexed('t', 'leave sound trees');
    $node->matches_twin('t', 'that find the rows');
    is( $node->sql(
            q{SELECT pg_relation_size('t_n_idx') < 1.5 * pg_relation_size('t_twin_n_idx'),
                pg_indexes_size('t') < 1.2 * pg_indexes_size('t_twin')}),
        't|t', "and are about as small as heap's");

    $node->wait_for_catchup($standby);
    is(check_indexes($standby, 't', 'bt_index_check(indexrelid, true)'), q{}, 'on a standby too');
    $standby->stop;
};

$node->configure(q{wal_consistency_checking = ''});
$node->reload;

subtest 'a key that is too long' => sub {
    my $long = q{(SELECT string_agg(md5(j::text), '') FROM generate_series(1, 300) j)};
    my $copy = copy_of(
        "SELECT 9000000 + i, 1, CASE i WHEN 77 THEN $long END FROM generate_series(1, 3000) i");
    my ($holo, $heap) = map { $node->error_of($copy =~ s/%T/$_/r) =~ s/t_twin/t/gr } 't', 't_twin';
    like($holo, qr/index row.*line 77/s, 'is an error at its line');
    is($holo, $heap, "and is heap's");
};

sub run_together {
    my (@scripts) = @_;
    my @errors = (q{}) x @scripts;
    my @clients = map { start \@psql, '<', \$scripts[$_], '>', \my $output, '2>', \$errors[$_] }
      0 .. $#scripts;
    $_->pump_nb for @clients;
    $_->finish for @clients;
    return @errors;
}

subtest 'beside writers and VACUUM' => sub {
    $node->create_twins('busy');
    my @loads = map {
        my $loader = $_;
        join ';', map { copy_of(rows("(i * 7919 % 5003 * 4 + $_) * 4 + $loader", 5000)) } 0 .. 3;
    } 0, 1;
    my $writer = join ';', map {
        "INSERT INTO %T SELECT (i * 20 + $_) * 4 + 2, 1 FROM generate_series(1, 500) i;
         DELETE FROM %T WHERE id % 8 = 2; VACUUM %T"
    } 1 .. 12;
    is(join(q{}, run_together(map { s/%T/busy/gr } @loads, $writer)), q{}, 'nothing fails');
    $node->sql(join(';', @loads, $writer) =~ s/%T/busy_twin/gr);
    is_well_indexed('busy', 'the trees are sound');
    $node->matches_twin('busy', 'and find the rows');
};

subtest 'the same keys from two sessions' => sub {
    $node->create_twins('same');
    my $query = rows('i * 7919 % 20011', 20_000);
    my $errors = join q{}, run_together((copy_of($query) =~ s/%T/same/r) x 2);
    like($errors, qr/\A[^\n]*duplicate key.*line 1\n?\z/s, 'one fails, at the first line');
    $node->sql('TRUNCATE same');
    my $upsert = copy_of($query, q{(ON_CONFLICT 'update')}) =~ s/%T/same/r;
    is(join(q{}, run_together($upsert, $upsert)), q{}, 'as upserts, both succeed');
    is($node->sql('SELECT count(*), count(DISTINCT id) FROM same'), '20000|20000', 'once a key');
};

subtest 'a load that waits for its first key' => sub {
    $node->sql('TRUNCATE same');
    my $pipe = gensym;
    my $rival = start \@psql, '<pipe', $pipe, '2>', \my $rival_error;
    $pipe->autoflush(1);
    print {$pipe} "BEGIN; INSERT INTO same VALUES (5000);\n";
    $node->await(q{SELECT count(*) = 1 FROM pg_stat_activity
        WHERE state = 'idle in transaction' AND backend_xid IS NOT NULL});
    my $copy = copy_of(rows('5001 - i', 5000)) =~ s/%T/same/r;
    my $loader = start [ @psql, '-c', $copy ], '2>', \my $error;
    $node->await('SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');
    print {$pipe} "INSERT INTO same VALUES (7); ROLLBACK;\n";
    close $pipe;
    $_->finish for $rival, $loader;
    is($rival_error . $error, q{}, 'holds no later key, so there is no deadlock');
    is($node->sql('SELECT count(*) FROM same'), 5000, 'and goes on after a rollback');
};

subtest 'a serializable reader of a gap' => sub {
    my $pipe = gensym;
    my $reader = start \@psql, '<pipe', $pipe, '>', \my $output, '2>', \my $error;
    $pipe->autoflush(1);
    my $begin = 'BEGIN ISOLATION LEVEL SERIALIZABLE; SET enable_seqscan = off';
    print {$pipe} "$begin; SELECT * FROM same WHERE id = 8000; INSERT INTO same_twin VALUES (1);\n";
    $node->await(q{SELECT count(*) = 1 FROM pg_stat_activity
        WHERE state = 'idle in transaction' AND backend_xid IS NOT NULL});
    my $copy = copy_of(rows('5000 + i', 5000)) =~ s/%T/same/r;
    $node->sql("$begin; SELECT * FROM same_twin WHERE id = 1; $copy; COMMIT");
    print {$pipe} "COMMIT;\n";
    close $pipe;
    $reader->finish;
    like($error, qr/could not serialize/, 'conflicts with the load that fills it');
};

done_testing();
