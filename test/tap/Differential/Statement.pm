# Statements as lines for psql. Each prints a checksum of its rows, if it has any, and its outcome.
package Differential::Statement;

use strict;
use warnings;

use Exporter 'import';
our @EXPORT_OK = qw(command rows unordered_change statement outcomes_in);

# `sink` is what psql's \g takes. With `is_loose`, the order of rows decides which error comes first.
sub statement {
    my ($sql, $sink, $is_loose) = @_;
    my $message = $is_loose ? q{} : ' :LAST_ERROR_MESSAGE';
    return ($sql =~ s/\n\s*/ /gr) . " \\g $sink\n\\echo outcome :SQLSTATE :ROW_COUNT$message\n";
}

sub command { my ($sql) = @_; return statement($sql, q{}); }

sub rows {
    my ($sql) = @_;
    return statement($sql, $sql =~ /ORDER BY[^)]*$|^FETCH .* ordered$/ ? '|cksum' : '|sort|cksum');
}

sub unordered_change {
    my ($sql) = @_;
    return statement($sql, $sql =~ /RETURNING/ ? '|sort|cksum' : q{}, 1);
}

# What counts of each statement's output. Of an error with no message, that is its class.
sub outcomes_in {
    my ($output) = @_;
    my @outcomes;
    while ($output =~ /(.*?)^outcome (\w+) (\d+) ?([^\n]*)\n/gms) {
        my ($checksum, $state, $count, $message) = ($1, $2, $3, $4);
        chomp $checksum;
        push @outcomes,
            $state eq '00000' ? "$count rows $checksum"
          : $message ne q{} ? "error $state: $message"
          : 'error of class ' . substr $state, 0, 2;
    }
    return @outcomes;
}

1;
