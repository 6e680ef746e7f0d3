# Runs @ARGV, or with no arguments a login shell. Ends as that did, but only once tmux has read all of its output.
use strict;
use POSIX ();

delete $ENV{PERL_BADLANG};
my $program = $ARGV[0] // $ENV{SHELL};
@ARGV = ('-' . $program =~ s{.*/}{}r) unless @ARGV;

# The program leads the foreground process group, so that tmux gives its name and directory as the pane's.
$SIG{TTOU} = 'IGNORE';
my $pid = fork // die "Cannot start $program: $!\n";
if ($pid == 0) {
    POSIX::setpgid(0, 0);
    POSIX::tcsetpgrp(0, $$);
    $SIG{TTOU} = 'DEFAULT';
    exec {$program} @ARGV or print STDERR "Cannot start $program: $!\n";
    POSIX::_exit(127);
}

my @forwarded = qw(HUP INT QUIT TERM USR1 USR2);
$SIG{$_} = sub { kill $_[0], $pid } for @forwarded;
# As tmux would, continue a program that stops, unless it would only stop again for lack of the terminal.
while (waitpid($pid, POSIX::WUNTRACED()) == $pid && POSIX::WIFSTOPPED(${^CHILD_ERROR_NATIVE})) {
    my $cause = POSIX::WSTOPSIG(${^CHILD_ERROR_NATIVE});
    kill CONT => -$pid unless $cause == POSIX::SIGTTIN() || $cause == POSIX::SIGTTOU();
}
my ($status, $signal) = ($? >> 8, $? & 127);
$SIG{$_} = 'IGNORE' for @forwarded;

if (open my $tty, '+<', '/dev/tty') {
    my ($fd, $modes) = (fileno $tty, POSIX::Termios->new);
    my $foreground = POSIX::tcgetpgrp($fd);
    POSIX::tcsetpgrp($fd, $$);
    $modes->getattr($fd);
    $modes->setlflag(0);
    $modes->setiflag(0);
    $modes->setcc(POSIX::VMIN(), 0);
    $modes->setcc(POSIX::VTIME(), 50);    # A read gives up after 5 s.
    $modes->setattr($fd, POSIX::TCSANOW());
    POSIX::tcflush($fd, POSIX::TCIFLUSH());

    # End any control string that is open, and ask for a status report. tmux answers after all earlier output.
    syswrite $tty, "\e\\\e[5n";
    my $input = '';
    1 while index($input, "\e[0n") < 0 && sysread $tty, $input, 4096, length $input;

    # The kernel would have hung up on this group, had the program led the session.
    kill HUP => -$foreground if $foreground > 1;
}
exit $status unless $signal;

# Die of the same signal, with no core file to replace the program's.
$SIG{$_} = 'DEFAULT' for @forwarded, 'TTOU';
$ENV{PERL_BADLANG} = 0;
exec '/bin/sh', '-c', 'ulimit -c 0; exec "$@"', 'sh', $^X, '-e', '$SIG{FPE} = "DEFAULT"; kill shift, $$; sleep 1', $signal;
