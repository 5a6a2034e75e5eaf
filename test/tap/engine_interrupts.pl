# Cancels and terminates queries while their threads run. The server must stay up, and get back the
# memory that they held.
use strict;
use warnings;

use IPC::Run qw(start);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->append_conf('postgresql.conf', $_)
  for 'shared_preload_libraries = holo', 'holo.total_threads = 4', 'holo.total_memory = 96MB',
  'restart_after_crash = off';
$node->start;
$node->safe_psql(
    'postgres', q{
    CREATE EXTENSION holo;
    CREATE TABLE t USING holo AS SELECT i, 'row ' || i AS s FROM generate_series(1, 400000) i;
    SELECT holo.flush('t')});

# The second keeps threads waiting for the backend, which alone can run its function.
my @endless = map { "SELECT max((SELECT $_ FROM t WHERE i <> x)) FROM generate_series(1, 1000000) x" }
  'count(DISTINCT s)', 'count(DISTINCT quote_literal(s))';
my %messages = (cancel => qr/canceling[ ]statement/x, terminate => qr/terminating[ ]connection/x);
my $running = q{FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SELECT max%'};

for my $round (0 .. 15)
{
    my $action = $round % 2 ? 'cancel' : 'terminate';
    my $errors = '';
    my $client = start [ 'psql', '-X', '-d', $node->connstr('postgres'), '-c', $endless[ $round / 8 ] ],
      '2>', \$errors;
    $node->poll_query_until('postgres', "SELECT count(*) > 0 $running");
    $node->safe_psql('postgres', "SELECT pg_sleep($round * 0.007), pg_${action}_backend(pid) $running");
    $client->finish;
    like($errors, $messages{$action}, "round $round ends by $action");
    $node->poll_query_until('postgres', "SELECT count(*) = 0 $running");
}

is($node->safe_psql('postgres', 'SELECT count(DISTINCT s) FROM t'), 400_000, 'the memory is free again');
is($node->safe_psql('postgres', 'SELECT count(DISTINCT repeat(s, 50 + i % 2)) FROM t'), 400_000, 'groups spill past the total');
my (undef, undef, $errors) = $node->psql('postgres', 'SELECT count(DISTINCT repeat(s, 50000)) FROM t');
like($errors, qr/more[ ]memory[ ]than[ ]"holo.total_memory"/x, 'the total is a limit');

# The query stops for good once it has spilled, at a function that waits.
my $spilling = q{SET holo.max_memory = '6MB'; SELECT pg_sleep(1000) FROM t a JOIN t b USING (s)};
my $sleeping = q{FROM pg_stat_activity WHERE wait_event = 'PgSleep'};
my $files = 'SELECT count(*) FROM pg_ls_tmpdir()';
for my $action (qw(cancel terminate crash))
{
    my $client = start [ 'psql', '-X', '-d', $node->connstr('postgres'), '-c', $spilling ], '&>', \my $output;
    $node->poll_query_until('postgres', "SELECT count(*) > 0 $sleeping");
    cmp_ok($node->safe_psql('postgres', $files), '>', 0, 'the join has spilled');
    if ($action eq 'crash')
    {
        $node->stop('immediate');
        $node->start;
    }
    $node->safe_psql('postgres', "SELECT pg_${action}_backend(pid) $sleeping") if $action ne 'crash';
    $client->finish;
    ok($node->poll_query_until('postgres', $files, '0'), "no file outlives a $action");
}

done_testing();
