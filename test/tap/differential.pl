# Tells the same random story of a heap table and of a holo table, hot, cold or foreign, and
# compares each statement's rows or error. DIFFERENTIAL_SEED is the first story, and
# DIFFERENTIAL_TABLES or DIFFERENTIAL_SECONDS says how long to go on. A story that fails is left in
# the logs' folder.
use strict;
use warnings;

use Differential::Statement qw(outcomes_in);
use Differential::Story qw(story);
use File::Basename qw(dirname);
use File::Spec;
use HoloNode;
use IPC::Run;
use List::Util qw(first);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloNode->launch('main', q{
    holo.total_threads = 4
    holo.upkeep_delay = 50ms
    autovacuum_naptime = 1s
    max_prepared_transactions = 1
    statement_timeout = 5min
    log_min_error_statement = panic
    log_line_prefix = '%m [%p] %b '
    jit = off
    timezone = 'America/New_York'
}, extra => [ '--encoding=UTF8', '--locale=C.UTF-8' ]);
my $folder = File::Spec->rel2abs(dirname($node->logfile));

# Returns the outcomes, and what psql printed of warnings and of a lost connection.
sub tell_story {
    my ($file, @variables) = @_;
    IPC::Run::run([ 'psql', '-Xq', (map { "-v$_" } @variables), '-f', $file, $node->connstr('postgres') ],
        '>', \my $output, '2>', \my $errors);
    return [ outcomes_in($output) ], grep { /WARNING: |FATAL: |connection/ } split /\n/, $errors;
}

sub first_difference {
    my ($statements, $expected, $actual) = @_;
    my $index = first { !defined $expected->[$_] || $expected->[$_] ne ($actual->[$_] // q{}) } 0 .. $#{$statements};
    return () if !defined $index;
    return $statements->[$index] . join "\n", map { $_->[$index] // 'nothing' } $expected, $actual;
}

sub background_faults {
    my ($log_start) = @_;
    return grep { /^TRAP: |PANIC: |terminated by signal/ || /\] (holo|autovacuum).* (ERROR|WARNING): / && !/canceling/ }
      split /\n/, slurp_file($node->logfile, $log_start);
}

# A story that was cut short may have crashed the server, or left a prepared transaction.
sub recover {
    $node->stop('immediate', fail_ok => 1);
    $node->start;
    return $node->error_of(q{ROLLBACK PREPARED 'p'});
}

my ($statement_count, $error_count) = (0, 0);

sub test_story {
    my ($seed) = @_;
    my $file = "$folder/story-$seed.sql";
    my $log_start = -s $node->logfile;
    my ($may_be_foreign, @statements) = story($seed, $folder);
    append_to_file($file, join q{}, slurp_file('test/tap/Differential/prelude.sql'), @statements);
    my ($expected, @heap_warnings) = tell_story($file, 'method=twin');
    $statement_count += @statements;
    $error_count += grep { /^error/ } @{$expected};

    my %is_heaps_too = map { $_ => 1 } @heap_warnings;
    my @faults;
    for my $variables (['method=holo'], $may_be_foreign ? [ 'method=holo', 'foreign=on' ] : ()) {
        my ($actual, @warnings) = tell_story($file, @{$variables});
        push @faults, map { "@{$variables}: $_" } first_difference(\@statements, $expected, $actual),
          grep { !$is_heaps_too{$_} && !/cannot vacuum non-tables/ } @warnings;
    }
    push @faults, background_faults($log_start);
    return unlink $file if ok(!@faults, "seed $seed gives heap's answers");
    diag(join "\n", @faults);
    return recover();
}

# The first few from here are small, and have a hot table, a cold one and a foreign one.
my $seed = $ENV{DIFFERENTIAL_SEED} // 6;
if (defined $ENV{DIFFERENTIAL_SECONDS}) {
    test_story($seed++) while time - $^T < $ENV{DIFFERENTIAL_SECONDS};
} else {
    test_story($seed++) for 1 .. $ENV{DIFFERENTIAL_TABLES} // 4;
}
cmp_ok($error_count, '<', $statement_count / 4, "most of $statement_count statements succeed");

done_testing();
