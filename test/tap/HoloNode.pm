# A test server that preloads holo, and what the TAP tests commonly ask of one.
package HoloNode;

use strict;
use warnings;

use parent 'PostgreSQL::Test::Cluster';
use PostgreSQL::Test::Utils qw(run_command slurp_file);    # its other names would hide methods
use Test::More;
use Time::HiRes qw(sleep);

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
    $self->configure(($ENV{HOLO_SETTINGS} // q{}) =~ tr/ /\n/r);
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

# Makes a server of the wrapper holo_s3 on a new local folder, which it returns.
sub create_lake {
    my ($self, $name) = @_;
    my $folder = $self->basedir . "/$name";
    $self->sql(
        "CREATE SERVER $name FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'file://$folder')");
    return $folder;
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

sub checkpointer {
    my ($self) = @_;
    return $self->sql(q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'});
}

# Waits until the server that had this checkpointer has crashed and recovered. await() would fail
# when psql is turned away before it has read its input.
sub await_recovery {
    my ($self, $checkpointer) = @_;
    my $query = "SELECT count(*) FROM pg_stat_activity WHERE pid = $checkpointer";
    for (1 .. 50 * $PostgreSQL::Test::Utils::timeout_default) {
        my ($count) =
          run_command([ 'psql', '-XAt', "--command=$query", $self->connstr('postgres') ]);
        return if $count eq '0';
        sleep 0.02;
    }
    die $self->name . ' did not recover';
}

# The count and a checksum of each table's rows, in any order.
sub digest {
    my ($self, @tables) = @_;
    return $self->sql(join q{;},
        map { "SELECT count(*), sum(hashtext(t::text)) FROM $_ t" } @tables);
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

# Makes a holo table, and a heap table with _twin after its name. `kind` may be UNLOGGED, and
# `clauses` are the holo table's own.
sub create_twins {
    my ($self, $table, %options) = @_;
    my ($kind, $clauses) = map { $_ // q{} } @options{qw(kind clauses)};
    return $self->sql(qq{
        CREATE $kind TABLE $table (id int PRIMARY KEY, n int, note text) USING holo $clauses;
        CREATE INDEX ON $table (n);
        CREATE $kind TABLE ${table}_twin (LIKE $table INCLUDING ALL) USING heap;
    });
}

# Runs statements on both twins, for which %T stands.
sub change_twins {
    my ($self, $table, $sql) = @_;
    return $self->sql(join q{;}, map { $sql =~ s/%T/$_/gr } $table, "${table}_twin");
}

# Changes both twins, so that the holo table has rows in every state: loaded, flushed and in the
# memtable; locked, updated and deleted; with TOAST values and without. Each round adds other ids.
sub churn {
    my ($self, $table, $round) = @_;
    my $base = $round * 10_000;
    my $wide = q{(SELECT string_agg(md5(i || '-' || id), '') FROM generate_series(1, 200) i)};
    $self->change_twins($table, qq{
        INSERT INTO %T SELECT id, id % 97, CASE WHEN id % 250 = 0 THEN $wide ELSE md5(id::text) END
            FROM generate_series($base + 1, $base + 1000) id;
        UPDATE %T SET note = 'hot' WHERE id % 100 = 1 AND id > $base;
        COPY %T (id, n, note)
            FROM PROGRAM 'seq -f %.0f,5,loaded @{[ $base + 1001, $base + 3000 ]}' CSV;
        DELETE FROM %T WHERE id % 10 = $round % 10 AND id % 250 > 0;
    });
    $self->sql("SELECT holo.flush('$table')");
    return $self->change_twins($table, qq{
        UPDATE %T SET n = n + 1 WHERE id % 50 = 0;
        DELETE FROM %T WHERE id % 3 = 0 AND id BETWEEN $base + 500 AND $base + 2500;
        SELECT FROM %T WHERE id % 70 = 0 FOR KEY SHARE;
        INSERT INTO %T SELECT id, id % 89, 'young'
            FROM generate_series($base + 3001, $base + 3200) id;
    });
}

# What each way of reading gives for one of the twins. The engine must take a holo table's query.
sub readings {
    my ($self, $table, $database) = @_;
    my $engine = $table =~ /_twin$/ ? 'off' : 'require';
    my $rows = "SELECT count(*), sum(hashtext(t::text)) FROM $table t";
    return $self->sql(qq{
        SET holo.enable_vectorized = $engine;
        SET enable_indexscan = off;
        SET enable_bitmapscan = off;
        SELECT n % 3, count(*), sum(id), sum(length(note)) FROM $table GROUP BY 1 ORDER BY 1;
        SET holo.enable_vectorized = off;
        $rows;
        SET enable_seqscan = off;
        SET enable_bitmapscan = on;
        $rows WHERE n >= 0;
        SET enable_bitmapscan = off;
        SET enable_indexscan = on;
        $rows WHERE id > 0;
        SELECT count(*), sum(id) FROM $table WHERE id > 0;
    }, $database);
}

# Tests that a holo table is sound, and reads as its twin does.
sub matches_twin {
    my ($self, $table, $test_name, $database) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $damage = $self->sql("SELECT * FROM holo.verify('$table')", $database);
    return is($damage . $self->readings($table, $database),
        $self->readings("${table}_twin", $database), $test_name);
}

1;
