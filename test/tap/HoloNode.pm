# A test server that preloads holo, and what the TAP tests commonly ask of one.
package HoloNode;

use strict;
use warnings;

use parent 'PostgreSQL::Test::Cluster';
use PostgreSQL::Test::Utils;
use Test::More;

# Makes a cluster without starting it. The options are those of new() and init().
sub prepare {
    my ($class, $name, $settings, %options) = @_;
    my $self = $class->new($name, install_path => delete $options{install_path});
    $self->init(%options);
    $self->configure(q{
        shared_preload_libraries = 'holo'
        log_statement = none
        wal_retrieve_retry_interval = 50ms
    } . ($settings // q{}));
    return $self;
}

# As that, and then starts it and creates the extension in the database postgres.
sub launch {
    my ($class, @arguments) = @_;
    my $self = $class->prepare(@arguments);
    $self->start;
    $self->sql('CREATE EXTENSION holo');
    return $self;
}

# Starts a streaming standby of a server that was made with allows_streaming.
sub launch_standby {
    my ($self, $name, $settings) = @_;
    $self->backup($name);
    my $standby = HoloNode->new($name);
    $standby->init_from_backup($self, $name, has_streaming => 1);
    $standby->configure($settings // q{});
    $standby->start;
    return $standby;
}

# The settings count from the next start or reload.
sub configure {
    my ($self, $settings) = @_;
    return $self->append_conf('postgresql.conf', $settings);
}

# Returns the output. An error ends the test.
sub sql {
    my ($self, $sql, $database) = @_;
    return $self->safe_psql($database // 'postgres', $sql);
}

# Returns what psql printed as errors.
sub error_of {
    my ($self, $sql, $database) = @_;
    $self->psql($database // 'postgres', $sql, stderr => \my $error);
    return $error;
}

# Returns whether a query came to give true.
sub await {
    my ($self, $query, $database) = @_;
    return $self->poll_query_until($database // 'postgres', $query);
}

# The count and a checksum of each table's rows, in any order.
sub digest {
    my ($self, @tables) = @_;
    return $self->sql(join q{;}, map { "SELECT count(*), sum(hashtext(t::text)) FROM $_ t" } @tables);
}

# Tests that holo.verify passes every holo table of a database.
sub is_sound {
    my ($self, $test_name, $database) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $damage = $self->sql(q{
        SELECT damage.* FROM pg_class, holo.verify(oid) damage
        WHERE relam = (SELECT oid FROM pg_am WHERE amname = 'holo') AND relkind IN ('r', 'm')
            AND relpersistence <> 't'
    }, $database);
    return is($damage, q{}, $test_name);
}

# Tests that the log has no error, warning or crash but those that match a pattern.
sub has_clean_log {
    my ($self, $expected) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my @faults = grep { /ERROR: |WARNING: |PANIC: |^TRAP: |terminated by signal/ }
      split /\n/, slurp_file($self->logfile);
    @faults = grep { !/$expected/ } @faults if defined $expected;
    return is_deeply(\@faults, [], 'nothing else failed on ' . $self->name);
}

1;
