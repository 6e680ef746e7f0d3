# Notes each command and its exit status in the tmux pane option @mcp_commands, for mcp-server-iterm2.
# In ~/.config/fish/config.fish:
#   mcp-server-iterm2 shell-init fish | source
if status is-interactive; and set -q TMUX_PANE
    # Standard input is the pipe that this text comes from.
    set -g __mcp_tty (command sh -c 'tty <&2')

    # Adds an entry to the log. The arguments are its kind and the fields of its detail.
    function __mcp_note
        set -l entry "$argv[1];$fish_pid;#{pane_pid};#{history_size};#{cursor_y};#{cursor_x};#{pane_width};"
        for field in $argv[2..-1]
            set -l lines (string sub -l 1000 -- $field | string replace -a % %25 | string replace -a '#' %23 |
                string replace -a ';' %3B | string replace -a '|' %7C | string replace -a '\\' %5C |
                string replace -a \t %09)
            set -l joined (string join -- %0A $lines)
            set entry "$entry$joined;"
        end
        set entry "$entry#{T;l:%s};#{n:pane_start_command};#{?#{==:#{pane_tty},$__mcp_tty},.,#{?alternate_on,!,?}}"
        command tmux set-option -pF -t $TMUX_PANE @mcp_commands \
            "#{?#{e|>:#{n:@mcp_commands},16000},#{=-10000:@mcp_commands},#{@mcp_commands}}|$entry" \
            </dev/null >/dev/null 2>&1
    end

    function __mcp_command --on-event fish_preexec
        set -g __mcp_generation "$status_generation"
        # The screen's last line of text marks the start of the output after rows are trimmed or rewrapped.
        set -l shown '' (command tmux capture-pane -pJ -t $TMUX_PANE </dev/null 2>/dev/null | string match -r '.*\S')
        __mcp_note C $PWD $argv[1] 0 (random) $shown[-1]
    end

    # fish restores the status after an event handler.
    function __mcp_ended --on-event fish_postexec
        set -l last_status $status
        # A line that gives no status, such as `set` or a background job, leaves that of the command before it.
        if test -n "$status_generation" -a "$status_generation" = "$__mcp_generation"
            set last_status ''
        end
        __mcp_note P $last_status
    end

    __mcp_note P ''
end
