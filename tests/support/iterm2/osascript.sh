#!/bin/sh
# Stands in for osascript. Its caller clears the environment, so all state is in files beside it.
PATH=/usr/bin:/bin
cd "${0%/*}" || exit 2
env > environment
printf '%s\037' "$@" >> calls
printf '\036' >> calls

fail() {
    echo "0:1: execution error: $1" >&2
    exit 1
}

case $2 in
    application*'is running')
        if [ -e running ]; then echo true; else echo false; fi
        ;;
    'tell application'*'request cookie'*)
        [ -e running ] || : > launched
        read -r mode < mode
        case $mode in
            Denied) fail 'Not authorized to send Apple events to iTerm2. (-1743)' ;;
            ApiOff) fail 'iTerm got an error: The Python API is not enabled. (1)' ;;
        esac
        # The Automation dialog shows until the mode changes, or the test ends.
        while grep -qs Hang mode; do [ -e hung ] || echo $$ > hung; sleep 0.1; done
        cookie=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        : > "cookies/$cookie"
        echo "$cookie 5E551011-0000-4000-8000-00000000000A"
        ;;
    'on run argv') ;;
    *) fail 'A unknown token can’t go here. (-2740)' ;;
esac
