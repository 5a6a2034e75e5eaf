# A test server with the Redis port on, and a role `app` that may use every key.
package HoloKv;

use strict;
use warnings;

use parent 'HoloNode';
use IO::Socket::INET;
use IPC::Run qw(run);
use Test::More;
use Time::HiRes qw(sleep);

sub launch {
    my ($class, $name, $settings, %options) = @_;
    my $self = bless $class->prepare($name, $settings, %options), $class;
    $self->choose_port;
    $self->start;
    $self->await_port;
    $self->sql(q{
        CREATE EXTENSION holo;
        CREATE ROLE app LOGIN PASSWORD 'secret';
        GRANT ALL ON holo.kv TO app;
    });
    return $self;
}

sub choose_port {
    my ($self) = @_;
    $self->{kv_port} = PostgreSQL::Test::Cluster::get_free_port();
    return $self->configure("holo.kv_port = $self->{kv_port}\nholo.kv_workers = 2");
}

sub connect_to {
    my ($port) = @_;
    for (1 .. 50 * $PostgreSQL::Test::Utils::timeout_default) {
        my $socket = IO::Socket::INET->new("127.0.0.1:$port");
        return $socket if $socket;
        sleep 0.02;
    }
    die "nothing listens on port $port";
}

sub await_port {
    my ($self) = @_;
    return $self->await('SELECT count(*) = 2 FROM holo.kv_stats')
      if $self->sql(q{SELECT to_regclass('holo.kv')});
    return connect_to($self->{kv_port});
}

# Sends an inline command as `app`, and returns its reply without the line ends.
sub ask {
    my ($self, $command) = @_;
    my $socket = connect_to($self->{kv_port});
    print {$socket} "AUTH app secret\n$command\nQUIT\n";
    my @lines = map { s/\r\n//r } <$socket>;
    return join q{ }, @lines[ 1 .. $#lines - 1 ];
}

# Tests that a script in test/kv succeeds.
sub passes {
    my ($self, $test_name, $script, @arguments) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    local @ENV{qw(PGHOST PGPORT)} = ($self->host, $self->port);
    my $passed = run([ '/usr/bin/python3', '-B', "test/kv/$script", @arguments ], '>&', \my $output);
    return ok($passed, $test_name) || diag($output);
}

1;
