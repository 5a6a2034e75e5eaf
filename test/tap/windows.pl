# Runs random windows, sorts and aggregates in the engine and on heap twins, in memory and spilled.
# WINDOWS_SEED is the first seed, WINDOWS_SECONDS says how long to go on, and WINDOWS_QUERIES how many
# queries a seed has. A failed seed's script is left in the logs' folder.
use strict;
use warnings;

use Comparisons qw(test_comparisons);
use Differential::Random qw(pick chance);
use HoloNode;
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
    return test_comparisons($node, "windows-$seed", lines => \@lines, totals => \%totals,
        prelude => "\\set seed $seed\n" . slurp_file('test/tap/Windows/prelude.sql'));
}

my $seed = $ENV{WINDOWS_SEED} // 1;
do { test_seed($seed++) } while time - $^T < ($ENV{WINDOWS_SECONDS} // 0);
cmp_ok($totals{rows}, '>', 10 * $totals{error}, "most queries gave rows: $totals{rows}, and $totals{error} errors");

done_testing();
