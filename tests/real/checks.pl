# Hashes, patterns, a die from a signal handler, and a child.
use strict;
use warnings;
use Test::More tests => 3;

my %seen;
$seen{$_}++ for map { /(\d)\1/g } 1 .. 99_999;
is(scalar keys %seen, 10, 'every digit comes doubled');

eval { local $SIG{ALRM} = sub { die "late\n" }; alarm 1; 1 while 1 };
is($@, "late\n", 'an alarm leaves a hot loop');

exit 7 unless fork;
wait;
is($? >> 8, 7, 'a child gives its status');
