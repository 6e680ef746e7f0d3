# A server that listens on IPv4 and IPv6, in a child, as under a reloader. It prints its ports, and any connection.
use IO::Socket::IP;
use IO::Select;

$| = 1;
exit(wait < 0) if fork;
$0 = $ENV{NAME} if $ENV{NAME};
my @sockets = map { IO::Socket::IP->new(LocalHost => $_, Listen => 1) or die "$_: $@" } '127.0.0.1', '::1';
print 'ports ', join(' ', sort { $a <=> $b } map { $_->sockport } @sockets), " ready\n";
print "connected\n" if IO::Select->new(@sockets)->can_read;
