# Concurrent batches of upserts under upkeep, with a standby that checks each page that it replays, and
# through a crash. Then the documented recipe for change data capture, and what EXPLAIN shows.
use strict;
use warnings;

use HoloNode;
use List::Util qw(shuffle);
use PostgreSQL::Test::Utils;
use Test::More;

srand 1;
my $node = HoloNode->launch('primary', "shared_buffers = 16MB\nautovacuum = off", allows_streaming => 1);

sub pgbench {
    my ($name, $transactions, %scripts) = @_;
    return $node->pgbench("--no-vacuum --client=3 --transactions=$transactions --random-seed=1",
        0, [qr/failed transactions: 0 /], [], $name, { map { ("${name}_$_" => $scripts{$_}) } keys %scripts });
}

# Each batch changes both twins alike, in order of key, so none may deadlock. Many rows are hot.
sub on_twins {
    my ($sql) = @_;
    my $keys = 'SELECT DISTINCT (i * i * :step + i) % :range AS id FROM generate_series(1, 150) i ORDER BY 1';
    return "\\set step random(1, 9999)\n\\set range 50 << (2 * random(0, 4))\nBEGIN;\n"
      . join(q{}, map { ($sql =~ s/%T/$_/r =~ s/%K/$keys/r) . ";\n" } 'counts', 'counts_twin')
      . "\\if :step % 10 = 0\nROLLBACK;\n\\else\nCOMMIT;\n\\endif\n";
}

my %load = (
    'add@6' => on_twins('INSERT INTO %T AS t SELECT id, 0, 1 FROM (%K) keys ON CONFLICT (id) '
          . 'DO UPDATE SET note = t.note::int + 1'),
    'raise@3' => on_twins('INSERT INTO %T AS t SELECT id, :step, 0 FROM (%K) keys ON CONFLICT (id) '
          . 'DO UPDATE SET n = excluded.n WHERE excluded.n > t.n'),
    'flush@1' => q{SELECT holo.flush('counts')});

sub is_whole {
    my ($server, $test_name) = @_;
    $server->matches_twin('counts', $test_name);
    return is($server->sql(q{SELECT bt_index_check('counts_pkey', true), bt_index_check('counts_n_idx', true)}),
        q{|}, "$test_name: indexes");
}

$node->create_twins('counts');
$node->sql('CREATE EXTENSION amcheck');
$node->change_twins('counts', 'INSERT INTO %T SELECT id, 0, 0 FROM generate_series(0, 12000, 2) id');
$node->sql(q{SELECT holo.flush('counts')});
my $standby = $node->launch_standby('standby');

pgbench('plain', 80, %load);
is_whole($node, 'concurrent batches');

{
    local $ENV{PGOPTIONS} = '-c wal_consistency_checking=holo,btree,heap';
    pgbench('checked', 5, %load);
}
$node->wait_for_catchup($standby);
is_whole($standby, 'standby');
$standby->stop;
$standby->has_clean_log;

my $open = $node->background_psql('postgres');
$open->query_safe('BEGIN; INSERT INTO counts SELECT generate_series(0, 13000, 3), -1 '
      . 'ON CONFLICT (id) DO UPDATE SET n = -1');
$node->sql('CREATE TABLE flushes_wal ()');
$node->stop('immediate');
$open->quit;
$node->start;
is_whole($node, 'after a crash');
pgbench('again', 15, %load);
is_whole($node, 'over the batch that the crash cut short');

my ($tables, $apply) = map { slurp_file("test/bench/capture/$_.sql") } qw(tables apply);

# A history in which keys are inserted, updated, deleted and inserted again.
my (@changes, %final);
for my $version (1 .. 1500) {
    my $id = 1 + int rand 200;
    my $is_delete = $final{$id} && rand() < 0.3;
    $final{$id} = $is_delete ? undef : "$id|owner $version|$version";
    push @changes, [ $id, $version, $is_delete ? ('true', 'NULL', 'NULL') : ('false', "owner $version", $version) ];
}

sub call_with {
    my @batch = @_;
    return 'EXECUTE apply(' . join(', ', map { my $i = $_; q['{] . join(q{,}, map { $_->[$i] } @batch) . q[}'] } 0 .. 4) . ');';
}

my @deliveries = shuffle(@changes, @changes[ 0 .. 700 ]);
my @calls = map { call_with(splice @deliveries, 0, 100) } 1 .. 23;
$node->sql($tables);
for my $pass ('shuffled and repeated changes', 'a replay') {
    $node->sql(join "\n", "PREPARE apply AS $apply",
        map { $_ . (rand() < 0.2 ? q{SELECT holo.flush('account_changes');} : q{}) } grep { !/'\{\}'/ } shuffle @calls);
    is($node->sql('SELECT * FROM accounts ORDER BY id'),
        join("\n", grep { defined } map { $final{$_} } sort { $a <=> $b } keys %final), "the recipe: $pass");
}

sub path_of {
    my ($sql, $before) = @_;
    my $plan = $node->sql('BEGIN;' . ($before // q{}) . "; EXPLAIN $sql");
    return $plan =~ /Batch Size/ ? 'batches' : $plan =~ /HoloUpsert/ ? 'rows' : 'general';
}

my $upsert = 'INSERT INTO counts AS t VALUES (1), (2) ON CONFLICT (id) DO UPDATE SET n = 1';
is(path_of($calls[0], "PREPARE apply AS $apply"), 'batches', 'the recipe');
is(path_of("$upsert WHERE excluded.n > t.n RETURNING *"), 'batches', 'a guard and RETURNING');
is(path_of("WITH u AS ($upsert) SELECT"), 'batches', 'within WITH');
is(path_of($upsert =~ s/\(2\)/(random())/r), 'rows', 'a volatile source');
is(path_of($upsert =~ s/VALUES .*\(2\)/SELECT n FROM counts WHERE n > 0/r), 'batches', 'from a holo table');
is(path_of('MERGE INTO counts USING generate_series(1, 2) i ON id = i WHEN MATCHED THEN UPDATE SET n = 1',
        'SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_bitmapscan = off'), 'batches', 'MERGE');
is(path_of("$upsert * random()"), 'general', 'a volatile SET');
is(path_of($upsert, 'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE'), 'general', 'SERIALIZABLE');
is(path_of($upsert =~ s/counts/counts_twin/r), 'general', 'heap');

my @reports = map {
    join q{, }, $node->sql("BEGIN; EXPLAIN ANALYZE INSERT INTO $_ AS t SELECT generate_series(12000, 14000) "
          . 'ON CONFLICT (id) DO UPDATE SET n = 1 WHERE t.id % 4 = 0') =~ /(?:Tuples|Conflict Filter)[^\n]*: \d+/g;
} 'counts', 'counts_twin';
like($reports[1], qr/Filter: \d+, Tuples Inserted: \d+, Tuples: \d+/, 'EXPLAIN ANALYZE counts');
is($reports[0], $reports[1], 'as on heap');

$node->has_clean_log;
done_testing();
