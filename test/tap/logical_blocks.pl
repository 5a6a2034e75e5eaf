# Index scans go by logical blocks, here far beyond the end of the file: the visibility map through
# a crash and on a standby, and bitmap scans.
use strict;
use warnings;

use HoloNode;
use PostgreSQL::Test::Utils;
use Test::More;

# A page of the visibility map ends just after this block.
my $first_block = 5 * 32_672 - 10;
my $next_block_offset = 60;

my $node = HoloNode->launch('primary', 'holo.enable_upkeep = off
    autovacuum = off
    full_page_writes = off', allows_streaming => 1);
$node->create_twins('t');
$node->change_twins('t', 'INSERT INTO %T VALUES (1, 1)');
my $path = $node->data_dir . q{/} . $node->sql(q{SELECT pg_relation_filepath('t')});
my $has_checksums = $node->sql('SHOW data_checksums') eq 'on';
$node->stop;
system_or_bail('pg_checksums', '--disable', '--no-sync', $node->data_dir) if $has_checksums;
open my $file, '+<:raw', $path or die "$path: $!";
seek $file, $next_block_offset, 0;
print {$file} pack 'L', $first_block;
close $file or die "$path: $!";
$node->start;
my $standby = $node->launch_standby('standby');

$node->change_twins('t', 'INSERT INTO %T SELECT i, i % 100 FROM generate_series(2, 10000) i');
cmp_ok($node->sql('SELECT max((ctid::text::point)[0]) FROM t'), '>', $first_block + 10, 'ids are high');

sub fetches {
    my ($server) = @_;
    my $plan = $server->sql(q{SET enable_seqscan = off; SET enable_bitmapscan = off;
        EXPLAIN ANALYZE SELECT id FROM t WHERE id > 0});
    return $plan =~ /Heap Fetches: (\d+)/ ? $1 : die $plan;
}

sub crash_and_compare {
    my ($test_name) = @_;
    $node->sql('SELECT pg_logical_emit_message(true, $$flush$$, $$the log$$)');
    $node->wait_for_catchup($standby);
    $node->stop('immediate');
    $node->start;
    $_->matches_twin('t', "$test_name on " . $_->name) for $node, $standby;
    return;
}

$node->sql(q{SELECT holo.flush('t'); VACUUM (TRUNCATE off) t});
crash_and_compare('bits are set');
is(fetches($_), 0, 'no fetches on ' . $_->name) for $node, $standby;

$node->sql('CHECKPOINT');
$node->change_twins('t', q{DELETE FROM %T WHERE id % 1000 = 0; UPDATE %T SET id = -id WHERE id = 1500});
crash_and_compare('bits are cleared');
$node->sql('VACUUM (TRUNCATE off) t');
crash_and_compare('bits are set again');

# The condition has another session update the row, so that the subquery runs again in a recheck.
my $psql = 'psql -Xq "' . $node->connstr('postgres') =~ s/'//gr . q{"};
is( $node->sql(qq{
    CREATE TABLE counter (n bigint) USING heap;
    INSERT INTO counter VALUES (1);
    CREATE FUNCTION interfere() RETURNS boolean LANGUAGE sql AS \$\$
        COPY (SELECT WHERE false) TO PROGRAM '$psql -c "UPDATE counter SET n = 2 WHERE n = 1"';
        SELECT true \$\$;
    SET enable_seqscan = off;
    SET enable_indexscan = off;
    UPDATE counter c SET n = (SELECT sum(id) FROM t WHERE t.n = c.n) WHERE n = 2 OR interfere() RETURNING n
}), $node->sql('SELECT sum(id) FROM t_twin WHERE n = 2'), 'a bitmap scan within a recheck');

$_->has_clean_log for $node, $standby;
done_testing();
