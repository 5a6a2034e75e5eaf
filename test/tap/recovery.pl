# Crash recovery of every kind of table, and recovery from a base backup to a point in time.
use strict;
use warnings;

use HoloNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloNode->launch('node', q{
    autovacuum = off
    holo.enable_upkeep = off
    allow_in_place_tablespaces = on
    max_prepared_transactions = 2
}, allows_streaming => 1, has_archiving => 1, extra => [ '--data-checksums', '--wal-segsize=1' ]);

sub crash {
    $node->stop('immediate');
    return $node->start;
}

$node->create_twins('t');
$node->churn('t', 1);

# The backup holds pages that are older and newer than its start.
my $backup = $node->background_psql('postgres');
$backup->query_safe(q{SELECT pg_backup_start('by hand', true)});
$node->churn('t', 2);
$node->sql(q{SELECT holo.compact('t'); CHECKPOINT});
my $folder = $node->backup_dir . '/by_hand';
PostgreSQL::Test::RecursiveCopy::copypath($node->data_dir, $folder,
    filterfn => sub { $_[0] !~ /^(postmaster[.]pid|pg_wal\/0)/ });
append_to_file("$folder/backup_label", $backup->query('SELECT labelfile FROM pg_backup_stop()'));
$backup->quit;

$node->backup('base');
command_ok([ 'pg_verifybackup', '--no-parse-wal', $node->backup_dir . '/base' ],
    'pg_basebackup finds every checksum right');

my %digests;
for my $point (3, 4) {
    $node->churn('t', $point);
    $node->sql(q{SELECT holo.compact('t')}) if $point == 4;

    # A load and a delete are under way at that point.
    my $writer = $node->background_psql('postgres');
    my $changes = "COPY %T (id) FROM PROGRAM 'seq ${point}00000 ${point}03000';
        DELETE FROM %T WHERE id % 4 = 0;";
    $writer->query_safe('BEGIN;' . join q{}, map { $changes =~ s/%T/$_/gr } qw(t t_twin));
    $digests{$point} = $node->digest('t');
    $node->sql("SELECT pg_create_restore_point('$point')");
    $writer->query_safe('COMMIT');
    $writer->quit;
}
my $last_file = $node->sql('SELECT pg_walfile_name(pg_switch_wal())');
$node->await("SELECT last_archived_wal >= '$last_file' FROM pg_stat_archiver");

for my $case ([ base => 3 ], [ by_hand => 4 ]) {
    my ($name, $point) = @{$case};
    my $restored = HoloNode->new($name);
    $restored->init_from_backup($node, $name, has_restoring => 1, standby => 0);
    $restored->configure(qq{
        recovery_target_name = '$point'
        recovery_target_action = promote
        archive_mode = off
    });
    $restored->start;
    $restored->await('SELECT NOT pg_is_in_recovery()');
    is($restored->digest('t'), $digests{$point}, "backup $name recovers to point $point");
    $restored->churn('t', 5);
    $restored->matches_twin('t', 'and takes writes');
    $restored->has_clean_log;
    $restored->stop('immediate');
}

$node->sql(q{CREATE TABLESPACE elsewhere LOCATION ''});

# At the lowest WAL level, a new file is synced at commit instead of being logged.
for my $level (qw(replica minimal)) {
    $node->configure("wal_level = $level\narchive_mode = off\nmax_wal_senders = 0");
    $node->restart;
    $node->create_twins('placed', clauses => 'TABLESPACE elsewhere');
    $node->create_twins('moved');
    $node->create_twins($_, kind => 'UNLOGGED') for qw(unlogged relogged);
    $node->churn($_, 1) for qw(placed moved unlogged relogged);
    $node->sql("ALTER TABLE $_ SET TABLESPACE elsewhere") for qw(moved unlogged);
    $node->change_twins('relogged', 'ALTER TABLE %T SET LOGGED; DELETE FROM %T WHERE id % 5 = 0');
    $node->change_twins('t', q{
        BEGIN;
        TRUNCATE %T;
        COPY %T (id) FROM PROGRAM 'seq 5000';
        DELETE FROM %T WHERE id % 2 = 0;
        COMMIT;
    });
    crash();
    $node->matches_twin($_, "table $_ survives a crash at level $level")
      for qw(placed moved relogged t);
    is($node->sql('SELECT count(*) FROM unlogged'), 0, 'an unlogged table is emptied');
    $node->churn('unlogged', 1);
    $node->restart;
    $node->matches_twin('unlogged', 'but survives a clean restart');
    $node->change_twins($_, 'DROP TABLE %T') for qw(placed moved unlogged relogged);
}

my $rows = $node->digest('t');
$node->sql(q{
    BEGIN; DELETE FROM t WHERE id < 2000; PREPARE TRANSACTION 'delete';
    BEGIN; COPY t (id) FROM PROGRAM 'seq 6001 9000'; PREPARE TRANSACTION 'load';
    SELECT holo.compact('t');
});
crash();
is($node->digest('t'), $rows, 'prepared changes do not show after a crash');
like($node->error_of('SELECT FROM t WHERE id = 1 FOR UPDATE NOWAIT'), qr/could not obtain lock/,
    'but hold their locks');
$node->sql(q{
    COMMIT PREPARED 'delete';
    COMMIT PREPARED 'load';
    DELETE FROM t_twin WHERE id < 2000;
    INSERT INTO t_twin SELECT generate_series(6001, 9000);
});
$node->matches_twin('t', 'and show once committed');

$node->has_clean_log(qr/could not obtain lock/);
done_testing();
