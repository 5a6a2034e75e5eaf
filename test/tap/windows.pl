# Runs random windows, sorts and aggregates in the engine and on heap twins, in memory and spilled.
# WINDOWS_SEED is the first seed, WINDOWS_SECONDS says how long to go on, and WINDOWS_QUERIES how many
# queries a seed has. A failed seed's script is left in the logs' folder.
use strict;
use warnings;

use Differential::Random qw(pick chance);
use File::Basename qw(dirname);
use HoloNode;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use Windows::Queries qw(query);

my $node = HoloNode->launch('main', q{
    holo.total_threads = 4
    autovacuum = off
    statement_timeout = 2min
    log_min_error_statement = panic
}, extra => [ '--encoding=UTF8', '--locale=C.UTF-8' ]);
my %totals = (rows => 0, error => 0);

sub comparison {
    my $table = chance(0.06) ? 'large' : chance(0.05) ? 'empty' : 'little';
    return "SET holo.simd = @{[ pick(qw(avx512 avx2 portable)) ]}; SET holo.max_threads = @{[ pick(1, 2, 4) ]}; "
      . "SET holo.debug_spill = @{[ pick(qw(on off)) ]}; SELECT compare(\$\$@{[ query($table) ]}\$\$);\n";
}

sub test_seed {
    my ($seed) = @_;
    srand $seed;
    my @lines = map { comparison() } 1 .. $ENV{WINDOWS_QUERIES} // 300;
    my $file = dirname($node->logfile) . "/windows-$seed.sql";
    append_to_file($file, join q{}, "\\set seed $seed\n", slurp_file('test/tap/Windows/prelude.sql'), @lines);
    IPC::Run::run([ 'psql', '-XqAt', '-vON_ERROR_STOP=1', '-f', $file, $node->connstr('postgres') ],
        '>', \my $output, '2>', \my $errors);

    my @outcomes = grep { !/^\\set/ } split /\n/, $output;
    $totals{$_}++ for grep { exists $totals{$_} } @outcomes;
    my @faults = map { "$outcomes[$_]: $lines[$_]" } grep { !exists $totals{ $outcomes[$_] } } 0 .. $#outcomes;
    push @faults, $errors . ($lines[@outcomes] // q{}) if $errors ne q{};
    return unlink $file if ok(!@faults, "seed $seed gives heap's answers");
    diag(@faults);
    $node->stop('immediate', fail_ok => 1);
    return $node->start;
}

my $seed = $ENV{WINDOWS_SEED} // 1;
do { test_seed($seed++) } while time - $^T < ($ENV{WINDOWS_SECONDS} // 0);
cmp_ok($totals{rows}, '>', 10 * $totals{error}, "most queries gave rows: $totals{rows}, and $totals{error} errors");

done_testing();
