# Runs random joins, subqueries and set operations on holo tables and on their heap twins. Each seed
# has its own rows and queries. JOINS_SEED is the first, JOINS_SECONDS says how long to go on, and
# JOINS_QUERIES how many queries a seed has. A failed seed's script is left in the logs' folder.
use strict;
use warnings;

use Comparisons qw(test_comparisons);
use Differential::Random qw(pick);
use HoloNode;
use Joins::Queries qw(query);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloNode->launch('main', q{
    holo.total_threads = 4
    autovacuum = off
    statement_timeout = 2min
    log_min_error_statement = panic
    max_parallel_workers_per_gather = 0
    jit = off
}, extra => [ '--encoding=UTF8', '--locale=C.UTF-8' ]);
my %totals = (engine => 0, postgres => 0, skipped => 0);

sub comparison {
    my ($text, $is_exact) = query();
    my $simd = pick(qw(avx512 avx2 portable));
    return "SET holo.simd = $simd; SET holo.max_threads = @{[ pick(1, 2, 4) ]}; "
      . "SELECT common.compare(\$\$$text\$\$, '$is_exact');\n";
}

sub test_seed {
    my ($seed) = @_;
    srand $seed;
    my @lines = map { comparison() } 1 .. $ENV{JOINS_QUERIES} // 300;
    return test_comparisons($node, "joins-$seed", lines => \@lines, totals => \%totals,
        prelude => "\\set seed $seed\n\\set large_rows 40000\n" . slurp_file('test/tap/Joins/prelude.sql'));
}

my $seed = $ENV{JOINS_SEED} // 1;
do { test_seed($seed++) } while time - $^T < ($ENV{JOINS_SECONDS} // 0);
cmp_ok($totals{engine}, '>', $totals{postgres} + $totals{skipped},
    'the engine ran most queries: ' . join ', ', map { "$_ $totals{$_}" } sort keys %totals);

done_testing();
