# Runs random joins, subqueries and set operations on holo tables and on their heap twins. Each seed
# has its own rows and queries. JOINS_SEED is the first, JOINS_SECONDS says how long to go on, and
# JOINS_QUERIES how many queries a seed has. A failed seed's script is left in the logs' folder.
use strict;
use warnings;

use Differential::Random qw(pick);
use File::Basename qw(dirname);
use HoloNode;
use IPC::Run;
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
    my $file = dirname($node->logfile) . "/joins-$seed.sql";
    append_to_file($file, join q{}, "\\set seed $seed\n\\set large_rows 40000\n",
        slurp_file('test/tap/Joins/prelude.sql'), @lines);
    IPC::Run::run([ 'psql', '-XqAt', '-vON_ERROR_STOP=1', '-f', $file, $node->connstr('postgres') ],
        '>', \my $output, '2>', \my $errors);

    my @outcomes = split /\n/, $output;
    $totals{$_}++ for grep { exists $totals{$_} } @outcomes;
    my @faults = map { "$outcomes[$_]: $lines[$_]" } grep { !exists $totals{ $outcomes[$_] } } 0 .. $#outcomes;
    push @faults, $errors . ($lines[@outcomes] // q{}) if $errors ne q{};
    return unlink $file if ok(!@faults, "seed $seed gives heap's answers");
    diag(@faults);
    $node->stop('immediate', fail_ok => 1);
    return $node->start;
}

my $seed = $ENV{JOINS_SEED} // 1;
do { test_seed($seed++) } while time - $^T < ($ENV{JOINS_SECONDS} // 0);
cmp_ok($totals{engine}, '>', $totals{postgres} + $totals{skipped},
    'the engine ran most queries: ' . join ', ', map { "$_ $totals{$_}" } sort keys %totals);

done_testing();
