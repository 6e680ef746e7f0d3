# replay.pl FOLDER WORD...: prints the files 0, 1 and 2 in FOLDER, the next after each Enter, and listens on a port while
# a file beside one says so. The words only stand in its command line, as the watcher's own did.
use IO::Socket::INET;

my ($folder) = @ARGV;
my $socket;
$| = 1;
system 'stty -echo -opost';
for my $round (0 .. 2) {
    if (-e "$folder/$round.listens") { $socket ||= IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 1) }
    else                             { undef $socket }
    open my $recording, '<', "$folder/$round" or die $!;
    print while <$recording>;
    open my $receipt, '>', "$folder/draft" or die $!;
    print $receipt $socket ? $socket->sockport : 0;
    close $receipt;
    rename "$folder/draft", "$folder/$round.done";
    <STDIN>;
}
