# Random commands get the same replies from holo as from Valkey, which VALKEY_SERVER names.
use strict;
use warnings;

use HoloKv;
use IPC::Run qw(start);
use Test::More;

plan skip_all => 'VALKEY_SERVER is not set' unless $ENV{VALKEY_SERVER};

my ($seed, $rounds) = ($ENV{KV_SEED} // 1, $ENV{KV_ROUNDS} // 6);
my $node = HoloKv->launch('kv');
my $port = PostgreSQL::Test::Cluster::get_free_port();
my $valkey = start([ $ENV{VALKEY_SERVER}, qw(--bind 127.0.0.1 --save), q{}, '--port', $port ],
    '>&', $node->basedir . '/valkey.log');
END { $valkey->kill_kill if $valkey }
HoloKv::connect_to($port);

$node->passes('straight from the table', 'differential.py', $node->{kv_port}, $port, 'app', $seed,
    $rounds);
$node->sql(q{
    ALTER TABLE holo.kv ENABLE ROW LEVEL SECURITY;
    CREATE POLICY everything ON holo.kv USING (true);
});
$node->passes('through SQL', 'differential.py', $node->{kv_port}, $port, 'app', $seed + 1, $rounds);
$node->is_sound('the table is sound');
$node->has_clean_log;

done_testing;
