# No acknowledged write is lost when the server is killed, or a synchronous standby takes over.
use strict;
use warnings;

use HoloKv;
use IPC::Run qw(start);
use Test::More;

my $primary = HoloKv->launch('primary', 'restart_after_crash = on', allows_streaming => 1);
my $counts = $primary->basedir . '/counts.json';

sub start_writers {
    my $output = q{};
    my $writers = start([ qw(/usr/bin/python3 -B test/kv/survive.py write), $primary->{kv_port}, $counts ],
        '>', \$output);
    $writers->pump until $output =~ /writing/;
    return $writers;
}

my $writers = start_writers();
my $checkpointer = $primary->checkpointer;
kill 'KILL', $primary->sql('SELECT min(pid) FROM holo.kv_stats');
$writers->finish;
$primary->await_recovery($checkpointer);
$primary->await_port;
$primary->passes('a crash loses nothing', 'survive.py', 'check', $primary->{kv_port}, $counts);

$primary->backup('standby');
my $standby = bless HoloNode->new('standby'), 'HoloKv';
$standby->init_from_backup($primary, 'standby', has_streaming => 1);
$standby->choose_port;
$standby->start;
$standby->await_port;
$primary->configure(q{synchronous_standby_names = '*'});
$primary->restart;
$primary->await_port;
$primary->ask('SET seen yes');
$primary->wait_for_catchup($standby);
is($standby->ask('GET seen'), '$3 yes', 'a standby serves reads');
like($standby->ask('SET seen no'), qr/^-READONLY /, 'and refuses writes');

# With the standby gone, neither a cancel nor a shutdown may let a waiting commit be acknowledged.
$writers = start_writers();
$standby->stop;
$primary->await(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep'});
$primary->sql(q{SELECT pg_cancel_backend(pid) FROM holo.kv_stats});
$primary->stop('fast');
$writers->finish;
$standby->start;
$standby->promote;
$standby->await_port;
$standby->passes('a promotion loses nothing', 'survive.py', 'check', $standby->{kv_port}, $counts);
is($standby->ask('SET seen again'), '+OK', 'the promoted standby takes writes');
$standby->is_sound('its table is sound');

done_testing;
