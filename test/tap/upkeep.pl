# What upkeep achieves: rows reach segments past hot rows and old snapshots, and space comes back.
use strict;
use warnings;
use HoloNode;
use Test::More;

my $node = HoloNode->launch('upkeep', q{
    holo.upkeep_delay = 50ms
    autovacuum = off
    synchronous_commit = off
    wal_keep_size = 1GB
}, allows_streaming => 1);
$node->sql('CREATE DATABASE other; CREATE EXTENSION amcheck');
$node->sql('CREATE EXTENSION holo', 'other');
my $standby = $node->launch_standby('standby');

sub create {
    my ($table, $rows, $options, $value) = @_;
    $value //= 'md5(i::text)';
    return qq{
        CREATE TABLE $table (id int PRIMARY KEY, n int, note text) USING holo WITH ($options);
        INSERT INTO $table SELECT i, 0, $value FROM generate_series(1, $rows) i;
    };
}

sub stat_of {
    my ($table, $expression) = @_;
    return "SELECT $expression FROM holo.tables WHERE relation = '$table'::regclass";
}

my $flushed = 'segment_rows - dead_rows';
my $manual = 'autovacuum_enabled = false';
my $automatic = 'autovacuum_enabled = true';
my $session = $node->background_psql('postgres');

# These come first, and by hand, since each keeps a transaction open.
$node->sql(create('hot', 10000, $manual));
my $check_wal = q{SET wal_consistency_checking = 'heap, heap2, holo';};
$session->query_safe($check_wal);
for (1 .. 3) {
    $session->query_safe('BEGIN; UPDATE hot SET n = n + 1 WHERE id % 50 = 0');
    $node->sql("$check_wal SELECT holo.flush('hot')");
    $session->query_safe('COMMIT');
}
cmp_ok($node->sql(stat_of('hot', $flushed)), '>', 9500, 'a hot row on each page moves aside');
is($node->sql('SELECT count(*), sum(n) FROM hot'), '10000|600', 'and keeps its updates');

$node->sql(create('locked', 10000, $manual));
$session->query_safe('BEGIN; SELECT FROM locked WHERE id = 5000 FOR UPDATE');
$node->sql(q{SELECT holo.flush('locked')});
is($node->sql(stat_of('locked', 'memtable_bytes')), 8192, 'a locked row holds only its page');
like($node->error_of('SELECT FROM locked WHERE id = 5000 FOR SHARE NOWAIT'),
    qr/could not obtain lock/, 'and stays locked');
$session->query_safe('COMMIT');

$session->query_safe('BEGIN; SELECT pg_current_xact_id()');
$node->sql(create('elsewhere', 1000, $manual) . q{
    UPDATE elsewhere SET n = 1;
    SELECT holo.compact('elsewhere');
}, 'other');
is($node->sql(stat_of('elsewhere', 'segment_rows, memtable_bytes'), 'other'), '1000|0',
    'a writer in another database holds nothing back');

# That transaction is still open, and is older than these rows.
$node->sql(create('held', 10000, $automatic));
$node->sql(create('sign', 10000, $automatic), 'other');
ok($node->await(stat_of('sign', "$flushed = 10000"), 'other'), 'nor does it hold the workers back');
is($node->sql(stat_of('held', $flushed)), 0, 'an old transaction keeps rows in the memtable');
$session->query_safe('COMMIT');
$session->quit;

# From here on the workers do everything, to all these tables at once.
my $long_value = q{(SELECT string_agg(md5(i || ':' || j), '') FROM generate_series(1, 128) j)};
$node->sql(create('overwritten', 5000, $automatic) . create('toasted', 100, $automatic, $long_value)
      . create('emptied', 20000, $automatic) . create('busy', 5000, $automatic, $long_value =~ s/128/40/r)
      . q{SELECT holo.compact(name) FROM unnest('{overwritten, toasted, emptied}'::regclass[]) name});
my %fresh = map { $_ => $node->sql("SELECT pg_table_size('$_')") }  qw(overwritten toasted emptied);
$node->sql('UPDATE overwritten SET n = n + 1; UPDATE toasted SET note = reverse(note);' x 4);
$node->sql('DELETE FROM emptied WHERE id % 100 <> 0; DELETE FROM busy WHERE id < 5000');

ok($node->await(q{WITH done AS (UPDATE busy SET n = n + 1)
                  SELECT pg_relation_size('busy') < 100 * 8192}),
    'a file shrinks although its last page has a row that never rests');
ok($node->await(stat_of('held', "$flushed = 10000")), 'flush catches up after it ends');
ok($node->await("SELECT pg_table_size('emptied') < $fresh{emptied} / 3"),
    'space is given back after a mass delete');
ok($node->await("SELECT pg_table_size('$_') < 1.5 * $fresh{$_}"), "$_ returns to its size")
  for qw(overwritten toasted);
ok($node->await(q{SELECT reltuples = 200 FROM pg_class WHERE relname = 'emptied_pkey'}),
    'the workers clean indexes');
my $top = $node->sql('SELECT max(ctid) FROM overwritten');
is($node->sql("UPDATE overwritten SET n = 0; SELECT max(ctid) < '$top' FROM overwritten"),
    't', 'and row ids are used again');

my @tables = qw(hot locked held overwritten toasted emptied busy);
$node->wait_for_catchup($standby);
is($standby->digest(@tables), $node->digest(@tables), 'a standby follows');
$node->sql("SELECT bt_index_check('${_}_pkey', true)") for @tables;
$node->is_sound('nothing is damaged');
$_->has_clean_log('could not obtain lock|canceling') for $node, $standby;
done_testing();
