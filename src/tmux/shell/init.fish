# Notes each command and its exit status in the tmux pane option @mcp_commands, for mcp-server-iterm2.
# In ~/.config/fish/config.fish:
#   mcp-server-iterm2 shell-init fish | source
if status is-interactive; and set -q TMUX_PANE
    function __mcp_note
        set -l detail ''
        for field in $argv[2..-1]
            set -l lines (string sub -l 1000 -- $field | string replace -a % %25 | string replace -a '#' %23 |
                string replace -a ';' %3B | string replace -a '|' %7C | string replace -a '\\' %5C |
                string replace -a \t %09)
            set -l joined (string join -- %0A $lines)
            set detail "$detail$joined;"
        end
        command tmux set-option -pF -t $TMUX_PANE @mcp_commands \
            "#{=-16000:@mcp_commands}|$argv[1];$fish_pid;#{pane_pid};#{history_size};#{cursor_y};#{cursor_x};#{pane_width};$detail." \
            </dev/null >/dev/null 2>&1
    end

    function __mcp_command --on-event fish_preexec
        # The screen's last line of text marks the start of the output after rows are trimmed or rewrapped.
        set -l shown '' (command tmux capture-pane -pJ -t $TMUX_PANE </dev/null 2>/dev/null | string match -r '.*\S')
        __mcp_note C $PWD $argv[1] 0 (random) $shown[-1]
    end

    # fish restores the status after an event handler.
    function __mcp_ended --on-event fish_postexec
        __mcp_note P $status
    end

    __mcp_note P ''
end
