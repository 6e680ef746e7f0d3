# Notes each command and its exit status in the tmux pane option @mcp_commands, for mcp-server-iterm2.
# In ~/.zshrc:
#   eval "$(mcp-server-iterm2 shell-init zsh)"
if [[ -o interactive && -n ${TMUX_PANE-} ]]; then
    # Adds an entry to the log. The arguments are its kind and the fields of its detail.
    __mcp_note() {
        emulate -L zsh
        local entry="$1;$$;#{pane_pid};#{history_size};#{cursor_y};#{cursor_x};#{pane_width};" field clock='%D{%s.%3.}'
        shift
        for field in "$@"; do
            field=${field[1,1000]}
            field=${field//\%/%25} field=${field//\#/%23} field=${field//;/%3B} field=${field//\|/%7C}
            field=${field//\\/%5C} field=${field//$'\n'/%0A} field=${field//$'\t'/%09}
            entry+="$field;"
        done
        entry+="${(%)clock};#{n:pane_start_command};#{?#{==:#{pane_tty},$TTY},.,#{?alternate_on,!,?}}"
        command tmux set-option -pF -t "$TMUX_PANE" @mcp_commands \
            "#{?#{e|>:#{n:@mcp_commands},16000},#{=-10000:@mcp_commands},#{@mcp_commands}}|$entry" \
            </dev/null >/dev/null 2>&1 || :
    }

    __mcp_command() {
        emulate -L zsh
        typeset -g __mcp_ran=1
        # The screen's last line of text marks the start of the output after rows are trimmed or rewrapped.
        local -a shown
        shown=(${(M)${(f)"$(command tmux capture-pane -pJ -t "$TMUX_PANE" </dev/null 2>/dev/null)"}:#*[^ ]*})
        __mcp_note C "$PWD" "$1" 0 "$RANDOM" "${shown[-1]}"
    }

    # zsh gives every hook the command's own status, and restores it afterwards.
    __mcp_prompt() {
        __mcp_note P "${__mcp_ran+$?}"
    }

    autoload -Uz add-zsh-hook
    add-zsh-hook preexec __mcp_command
    add-zsh-hook precmd __mcp_prompt
fi
