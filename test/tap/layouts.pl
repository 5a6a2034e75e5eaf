# Upkeep converts a table from layout to layout, while old sessions and a standby look rows up in it.
# Lookups read a mapping of the file, and so must notice damage and survive failed reads themselves.
use strict;
use warnings;

use HoloNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $PAGE = 8192;

my $primary = HoloNode->launch('primary', q{
    autovacuum = off
    holo.upkeep_delay = 10ms
}, allows_streaming => 1);
$primary->create_twins('t');
$primary->change_twins('t', q{
    INSERT INTO %T SELECT i, i * 7919 % 1000, md5(i::text) || md5(i || '') || md5(-i || '')
    FROM generate_series(1, 12000) i;
    DELETE FROM %T WHERE id % 10 = 0});
$primary->sql(q{SELECT holo.compact('t')});
my $standby = $primary->launch_standby('standby', 'hot_standby_feedback = on');

sub lookups_in {
    my ($table) = @_;
    return "SELECT count(*), sum(hashtext(r::text)) FROM generate_series(1, 2000) i,
            LATERAL (SELECT * FROM $table WHERE id = i * 5003 % 12007 LIMIT 1) r";
}

my $right = $primary->sql(lookups_in('t_twin'));
my @sessions = map { $_->background_psql('postgres') } $primary, $standby;
for my $orientation ('row', 'row,column', 'column', 'row') {
    $primary->sql("ALTER TABLE t SET (orientation = '$orientation')");
    ok($primary->await("SELECT bool_and(orientation = '$orientation') FROM holo.segments"),
        "upkeep converts to $orientation");
    $primary->sql(q{SELECT pg_logical_emit_message(true, '', '')});
    $primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
    is($_->query_safe(lookups_in('t')), $right, 'an old session finds the rows') for @sessions;
    $standby->matches_twin('t', 'the standby has them all');
}
$_->quit for @sessions;
$standby->stop;

$primary->configure('holo.enable_upkeep = off');
$primary->restart;
$primary->sql(q{SELECT holo.compact('t')});
my $path = $primary->data_dir . '/' . $primary->sql(q{SELECT pg_relation_filepath('t')});
$primary->stop;

sub write_table {
    my ($bytes) = @_;
    open my $file, '+<:raw', $path or die "$path: $!";
    print {$file} $bytes;
    return close $file;
}

my $sound = slurp_file($path);
my $middle = int(length($sound) / $PAGE / 2) * $PAGE + $PAGE / 2;
my $damaged = $sound;
vec($damaged, $middle, 8) ^= 1;
write_table($damaged);
$primary->start;

# Where the cluster has data checksums, PostgreSQL's own finds it first.
my $complaint = $primary->sql('SHOW data_checksums') eq 'on' ? 'invalid page' : 'damaged segment page';
like($primary->error_of(lookups_in('t')), qr/$complaint/, 'a lookup tests checksums');
$primary->stop;

# The kernel reports a read past a file's end as it does one that the disk failed.
write_table($sound);
$primary->start;
my $session = $primary->background_psql('postgres', on_error_stop => 0);
is($session->query_safe(lookups_in('t')), $right, 'the mended table is read');
truncate $path, $PAGE or die "$path: $!";
like(scalar $session->query(lookups_in('t') . ";\n\\echo :SQLSTATE"), qr/^XX001$/, 'a failed read is an error');
write_table($sound);
is(scalar $session->query(lookups_in('t')), $right, 'and the session goes on');
$session->quit;

done_testing();
