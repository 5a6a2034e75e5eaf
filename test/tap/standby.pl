# A hot standby answers as its primary does, keeps its snapshots through upkeep, takes over, and
# has the old primary rewound to follow it.
use strict;
use warnings;

use HoloNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = HoloNode->launch('primary', q{
    autovacuum = off
    holo.enable_upkeep = off
    holo.upkeep_delay = 10ms
    wal_keep_size = 256MB
    wal_consistency_checking = holo
}, allows_streaming => 1);
$primary->create_twins('t', clauses => q{WITH (clustering_key = 'n')});
$primary->churn('t', 1);
my $standby = $primary->launch_standby('standby', 'max_standby_streaming_delay = 0');

# A commit flushes the WAL of the upkeep before it.
sub replay {
    my ($sql) = @_;
    $primary->sql("$sql; SELECT pg_logical_emit_message(true, '', '')");
    return $primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
}

my $upkeep = q{SELECT holo.flush('t'); VACUUM t; VACUUM t};
my $totals = 'SELECT count(*), sum(id), sum(n), sum(length(note)) FROM';

# One session lasts through all of this, so that what it has cached goes stale.
my $session = $standby->background_psql('postgres', on_error_stop => 0);
$session->query_safe('SET holo.enable_vectorized = require');
$primary->churn('t', 2);
for my $sql (
    $upkeep, 'BEGIN; DELETE FROM %T WHERE id % 7 = 1; ROLLBACK; DELETE FROM %T WHERE id % 7 = 0',
    $upkeep, q{SELECT holo.compact('t')},
    'UPDATE %T SET n = n + 1 WHERE id % 11 = 0', 'VACUUM FULL %T',
    'ALTER TABLE %T ADD late int DEFAULT 3; DELETE FROM %T WHERE id % 13 = 0')
{
    $primary->change_twins('t', $sql);
    replay(q{});
    $standby->matches_twin('t', "the standby follows $sql");
    is($session->query_safe("$totals t"), $primary->sql("$totals t_twin"), 'in an old session too');
}
like($standby->error_of("SELECT holo.$_('t')"), qr/during recovery/, "a standby refuses holo.$_")
  for qw(flush compact);

# Without feedback, upkeep that would change what a snapshot sees cancels it.
for my $change ('INSERT INTO %T (id, n) VALUES (1, 1)', 'DELETE FROM %T WHERE id % 17 = 0',
    q{COPY %T (id) FROM PROGRAM 'seq 2 2000'})
{
    my $log_start = -s $standby->logfile;
    $session->query_safe("BEGIN ISOLATION LEVEL REPEATABLE READ; $totals t");
    $primary->change_twins('t', $change);
    replay(q{SELECT holo.flush('t')});
    ok($standby->wait_for_log(qr/conflict with recovery/, $log_start),
        "$change, flushed, conflicts");
    $session->reconnect_and_clear;
}

# With feedback, the snapshot holds upkeep back.
$standby->configure('hot_standby_feedback = on');
$session->quit;
$standby->restart;
$session = $standby->background_psql('postgres');
my $before = $session->query_safe("BEGIN ISOLATION LEVEL REPEATABLE READ; $totals t");
$primary->await('SELECT backend_xmin IS NOT NULL FROM pg_stat_replication');
$primary->churn('t', 3);
replay($upkeep);
is($session->query_safe("SET holo.enable_vectorized = $_; $totals t"),
    $before, "a snapshot with feedback lasts through upkeep, with the engine $_")
  for qw(require off);
$session->quit;

# The two part ways, and each rewrites the table differently.
$standby->configure('holo.enable_upkeep = on');
$standby->reload;
$primary->change_twins('t', 'INSERT INTO %T (id, n) SELECT generate_series(100000, 104000), 1');
replay(q{});
$standby->promote;
$primary->churn('t', 4);
$primary->sql(q{SELECT holo.compact('t')});
$primary->stop;
$standby->matches_twin('t', 'a promoted standby has every row');
ok($standby->await(q{SELECT memtable_bytes = 0 FROM holo.tables}),
    'and its workers flush what the old primary left');
$standby->churn('t', 5);
$standby->matches_twin('t', 'it takes writes');

$standby->sql('CHECKPOINT');
my $settings = slurp_file($primary->data_dir . '/postgresql.conf');
command_checks_all(
    [
        'pg_rewind', '--no-sync', '--target-pgdata=' . $primary->data_dir,
        '--source-server=' . $standby->connstr('postgres')
    ],
    0, [], [qr/rewinding from/], 'pg_rewind');
$primary->configure($settings);
$primary->enable_streaming($standby);
$primary->start;
$standby->churn('t', 6);
$standby->wait_for_catchup($primary);
$primary->matches_twin('t', 'the old primary follows the new one');
is($primary->digest('t'), $standby->digest('t'), 'with none of its own changes left');

$_->has_clean_log(qr/during recovery|conflict with recovery/) for $primary, $standby;
done_testing();
