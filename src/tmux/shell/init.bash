# shellcheck shell=bash
# Notes each command and its exit status in the tmux pane option @mcp_commands, for mcp-server-iterm2.
# Needs bash 4.4 or later. In ~/.bashrc, after anything that sets the prompt:
#   eval "$(mcp-server-iterm2 shell-init bash)"
if [[ $- == *i* && -n ${TMUX_PANE-} ]] && ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)); then
    __mcp_note() {
        local kind=$1 detail='' field
        shift
        for field; do
            field=${field:0:1000}
            field=${field//%/%25} field=${field//#/%23} field=${field//;/%3B} field=${field//|/%7C}
            field=${field//\\/%5C} field=${field//$'\n'/%0A} field=${field//$'\t'/%09}
            detail+="$field;"
        done
        command tmux set-option -pF -t "$TMUX_PANE" @mcp_commands \
            "#{=-16000:@mcp_commands}|$kind;$$;#{pane_pid};#{history_size};#{cursor_y};#{cursor_x};#{pane_width};$detail." \
            </dev/null >/dev/null 2>&1 || :
    }

    # PS0 runs this in a subshell, once the line is read and before it runs.
    __mcp_command() {
        local typed line shown='' doubtful=0
        typed=$(HISTTIMEFORMAT='' builtin history 1)
        # History leaves out a repeated line, and one that starts with a space. Only the first is its last entry.
        [[ ${HISTCMD-} != "${__mcp_history-}" ]] || doubtful=1
        # The screen's last line of text marks the start of the output after rows are trimmed or rewrapped.
        while IFS= read -r line; do
            [[ $line != *[^\ ]* ]] || shown=$line
        done < <(command tmux capture-pane -pJ -t "$TMUX_PANE" </dev/null 2>/dev/null)
        __mcp_note C "$PWD" "${typed#*[0-9][ *] }" "$doubtful" "$RANDOM" "$shown"
    }

    __mcp_prompt() {
        local status=$?
        __mcp_note P "${__mcp_history+$status}"
        return "$status"
    }

    __mcp_ready() {
        local status=$?
        __mcp_history=${HISTCMD-}
        return "$status"
    }

    # Reading the start-up file again may have replaced either variable, or put a hook before ours.
    # shellcheck disable=SC2016
    [[ ${PS0-} == *__mcp_command* ]] || PS0='$(__mcp_command)'${PS0-}
    # shellcheck disable=SC2016,SC2128,SC2178
    if [[ ${PROMPT_COMMAND-} != 'case $(__mcp_prompt) in'* ]]; then
        if [[ -n ${bash_preexec_imported-}${__bp_imported-} ]]; then
            # bash-preexec takes whatever runs after its own hook for the person's command.
            precmd_functions+=(__mcp_ready)
        else
            PROMPT_COMMAND=${PROMPT_COMMAND-}$'\n__mcp_ready'
        fi
        # Any simple command of ours would reset PIPESTATUS for the person's hooks. A case does not.
        PROMPT_COMMAND=$'case $(__mcp_prompt) in\n*)\n'${PROMPT_COMMAND-}$'\nesac'
    fi
fi
