# shellcheck shell=bash disable=SC2016,SC2128,SC2178
# Notes each command and its exit status in the tmux pane option @mcp_commands, for mcp-server-iterm2.
# Needs bash 4.4 or later. In ~/.bashrc, after anything that sets the prompt:
#   eval "$(mcp-server-iterm2 shell-init bash)"
# Even local names start with __mcp_, since bash cannot shadow a read-only variable.
if [[ $- == *i* && -n ${TMUX_PANE-} ]] && ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) &&
    shopt -q promptvars && (unset PROMPT_COMMAND PS0) 2>/dev/null; then
    __mcp_tty=$(command tty 2>/dev/null) || :

    # Adds an entry to the log. The arguments are its kind and the fields of its detail.
    __mcp_note() {
        local __mcp_entry="$1;$$;#{pane_pid};#{history_size};#{cursor_y};#{cursor_x};#{pane_width};" __mcp_text
        for __mcp_text in "${@:2}"; do
            __mcp_text=${__mcp_text:0:1000}
            __mcp_text=${__mcp_text//%/%25} __mcp_text=${__mcp_text//#/%23} __mcp_text=${__mcp_text//;/%3B}
            __mcp_text=${__mcp_text//|/%7C} __mcp_text=${__mcp_text//\\/%5C}
            __mcp_text=${__mcp_text//$'\n'/%0A} __mcp_text=${__mcp_text//$'\t'/%09}
            __mcp_entry+="$__mcp_text;"
        done
        __mcp_entry+=${EPOCHREALTIME:-'#{T;l:%s}'}
        __mcp_entry+=";#{n:pane_start_command};#{?#{==:#{pane_tty},$__mcp_tty},.,#{?alternate_on,!,?}}"
        command tmux set-option -pF -t "${TMUX_PANE-}" @mcp_commands \
            "#{?#{e|>:#{n:@mcp_commands},16000},#{=-10000:@mcp_commands},#{@mcp_commands}}|$__mcp_entry" \
            </dev/null >/dev/null 2>&1 || :
    }

    # Notes a command. PS0 runs this in a subshell, once the line is read and before it runs.
    __mcp_command() {
        # If PROMPT_COMMAND was replaced before the first prompt, nothing would note the command's end.
        [[ -n ${__mcp_history+set} ]] || return 0
        local __mcp_typed __mcp_screen __mcp_line __mcp_shown='' __mcp_time='' __mcp_doubtful=0
        # History leaves out a repeated line, and one that starts with a space. Only the first is its last entry.
        [[ ${HISTCMD-} != "$__mcp_history" ]] || __mcp_doubtful=1
        if ! unset HISTTIMEFORMAT 2>/dev/null && [[ -n ${HISTTIMEFORMAT-} ]]; then
            printf -v __mcp_time "%($HISTTIMEFORMAT)T" -1 2>/dev/null
            __mcp_doubtful=1
        fi
        __mcp_typed=$(builtin history 1)
        __mcp_typed=${__mcp_typed#*[0-9][ *] }
        # The screen's last line of text marks the start of the output after rows are trimmed or rewrapped.
        mapfile -t __mcp_screen < <(command tmux capture-pane -pJ -t "${TMUX_PANE-}" </dev/null 2>/dev/null)
        for __mcp_line in "${__mcp_screen[@]}"; do
            [[ $__mcp_line != *[^\ ]* ]] || __mcp_shown=$__mcp_line
        done
        __mcp_note C "$PWD" "${__mcp_typed:${#__mcp_time}}" "$__mcp_doubtful" "$RANDOM" "$__mcp_shown"
    }

    # Notes a prompt, in a subshell. Only the first hook gets the command's own status, so any other place gives none.
    __mcp_prompt() {
        local __mcp_status=$? __mcp_own=''
        case ${PROMPT_COMMAND-} in
            "$__mcp_opening"*) __mcp_own=$__mcp_status ;;
            __bp_precmd_invoke_cmd*) __mcp_own=${__bp_last_ret_value-} ;;
        esac
        __mcp_note P "${__mcp_history+$__mcp_own}"
        return "$__mcp_status"
    }

    # Notes the history's length, and takes first place back from a hook that was added later.
    __mcp_ready() {
        local __mcp_status=$?
        __mcp_history=${HISTCMD-}
        __mcp_join_ps0
        # Another hook may want first place as much, and PROMPT_COMMAND grows with each move.
        if ! __mcp_has_status && ((__mcp_moves++ < 8)) && (unset PROMPT_COMMAND) 2>/dev/null; then
            __mcp_go_first
        fi
        return "$__mcp_status"
    }

    # Puts our part in PS0, also after something else has replaced that.
    __mcp_join_ps0() {
        if [[ ${PS0-} != *__mcp_command* ]] && (unset PS0) 2>/dev/null; then
            PS0='$("${__mcp_command_hook-:}")'${PS0-}
        fi
    }

    # Whether our hook runs first, or bash-preexec's does, which keeps the status for others.
    __mcp_has_status() {
        [[ ${PROMPT_COMMAND-} == "$__mcp_opening"* ]] ||
            [[ ${PROMPT_COMMAND-} == __bp_precmd_invoke_cmd* && ${PROMPT_COMMAND[*]} == *"$__mcp_opening"* ]]
    }

    # Wraps the other hooks in a case, which leaves them $? and PIPESTATUS as no simple command would.
    __mcp_go_first() {
        local __mcp_hooks=${PROMPT_COMMAND-}
        __mcp_hooks=${__mcp_hooks//"$__mcp_opening"/$'case moved in\n*)\n'}
        if [[ -z ${bash_preexec_imported-}${__bp_imported-} ]]; then
            __mcp_hooks+=$'\n"${__mcp_ready_hook-:}"'
        elif [[ ${precmd_functions[*]-} != *__mcp_ready* ]]; then
            # bash-preexec takes whatever runs after its own hook for the person's command.
            precmd_functions+=(__mcp_ready)
        fi
        PROMPT_COMMAND=$__mcp_opening$__mcp_hooks$'\nesac'
    }

    # A child shell can inherit PS0 and PROMPT_COMMAND, but not the functions. So those name them through variables,
    # and do nothing where the variables are unset.
    # shellcheck disable=SC2034
    __mcp_command_hook=__mcp_command __mcp_prompt_hook=__mcp_prompt __mcp_ready_hook=__mcp_ready
    __mcp_opening=$'case $("${__mcp_prompt_hook-exit}") in\n*)\n'
    __mcp_moves=0
    __mcp_join_ps0
    __mcp_has_status || __mcp_go_first
fi
