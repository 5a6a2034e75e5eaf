# Choices that follow Perl's seeded generator.
package Differential::Random;

use strict;
use warnings;

use Exporter 'import';
our @EXPORT_OK = qw(pick chance few);

sub pick { my @choices = @_; return $choices[ rand @choices ]; }
sub chance { my ($probability) = @_; return rand() < $probability; }

# From one to `most` results of a function.
sub few { my ($most, $make) = @_; return map { $make->() } 0 .. int rand $most; }

1;
