#include "src/options/completions.h"

#include "src/options/table.h"

static const OptionSpec *next_flag(const OptionSpec *previous, Command command) {
    for (const OptionSpec *spec = previous ? previous + 1 : option_table;
         spec < option_table + option_count; spec++)
        if (option_applies(spec, command) && !(spec->traits & OPTION_NO_FLAG))
            return spec;
    return NULL;
}

static void add_values(const OptionSpec *spec, Text *out) {
    if (spec->kind == VALUE_BIT)
        text_add(out, "yes no");
    if (spec->kind == VALUE_SIGNAL)
        text_add(out, "INT QUIT ABRT TERM KILL");
    for (size_t i = 0; spec->choices && spec->choices[i]; i++)
        text_format(out, "%s%s", i ? " " : "", spec->choices[i]);
}

/* For the inside of single quotes; `quote` is how the shell writes one there. */
static void add_quoted(const char *text, const char *quote, Text *out) {
    for (; *text; text++)
        if (*text == '\'')
            text_add(out, quote);
        else
            text_add_bytes(out, text, 1);
}

static void add_command_names(Text *out) {
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++)
        text_format(out, "%s%s", command == COMMAND_DOCTOR ? "" : " ", command_table[command].name);
}

/* Adds the words that the command's operand can be, and returns whether there are such. */
static bool add_operands(Command command, Text *out) {
    if (command == COMMAND_HELP)
        add_command_names(out);
    if (command == COMMAND_COMPLETIONS)
        text_add(out, "bash zsh fish");
    return command == COMMAND_HELP || command == COMMAND_COMPLETIONS;
}

/* A script has to skip these with their values to find where a run's command starts. */
static void add_flags_with_values(const char *separator, Text *out) {
    const char *before = "";
    for (const OptionSpec *spec = NULL; (spec = next_flag(spec, COMMAND_RUN));)
        if (spec->kind != VALUE_SWITCH) {
            text_format(out, "%s--%s", before, spec->name);
            before = separator;
        }
}

static void add_bash_flags(Command command, Text *out) {
    text_add(out, "flags='");
    for (const OptionSpec *spec = NULL; (spec = next_flag(spec, command));)
        text_format(out, "--%s ", spec->name);
    text_add(out, "'");
}

static void add_bash_run(Text *out) {
    text_add(out, "    *)\n"
                  "      for ((i = 1; i <= COMP_CWORD; i++)); do\n"
                  "        case ${COMP_WORDS[i]} in\n"
                  "          = | :) ((i++)) ;;\n"
                  "          ");
    add_flags_with_values("|", out);
    text_add(out, ")\n"
                  "            [[ ${COMP_WORDS[i + 1]} == = ]] || ((i++)) ;;\n"
                  "          --) ((i++ < COMP_CWORD)) && break ;;\n"
                  "          -* | [01]) ;;\n"
                  "          *) break ;;\n"
                  "        esac\n"
                  "      done\n"
                  "      if ((COMP_CWORD == 1)) && [[ $current != -* ]]; then\n"
                  "        words=\"");
    add_command_names(out);
    text_add(out, " $(compgen -c -- \"$current\")\"\n"
                  "      elif ((i <= COMP_CWORD)); then\n"
                  "        declare -F _command_offset >/dev/null && _command_offset $i\n"
                  "        return\n"
                  "      fi\n"
                  "      ");
    add_bash_flags(COMMAND_RUN, out);
    text_add(out, " ;;\n");
}

static void add_bash(Text *out) {
    text_add(out, "_nsrun() {\n"
                  "  local current=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]}\n"
                  "  local flags= words= i\n"
                  "  # In --flag=value and test:e2e, the = and the : are words of their own.\n"
                  "  [[ $current != = ]] || current=\n"
                  "  [[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}\n"
                  "  ((COMP_CWORD > 1)) && i=${COMP_WORDS[1]}\n"
                  "  case ${i-} in\n");
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++) {
        text_format(out, "    %s) words='", command_table[command].name);
        add_operands(command, out);
        text_add(out, "' ");
        add_bash_flags(command, out);
        text_add(out, " ;;\n");
    }
    add_bash_run(out);
    text_add(out, "  esac\n  [[ $current != -* ]] || words=$flags\n  case $flag in\n");
    for (const OptionSpec *spec = option_table; spec < option_table + option_count; spec++) {
        if (spec->kind == VALUE_SWITCH)
            continue;
        text_format(out, "    --%s) words='", spec->name);
        add_values(spec, out);
        text_add(out, "' ;;\n");
    }
    text_add(out, "  esac\n"
                  "  mapfile -t COMPREPLY < <(IFS=$' \\n' compgen -W \"$words\" -- \"$current\")\n"
                  "}\n"
                  "complete -o default -F _nsrun nsrun\n");
}

static void add_zsh_flags(Command command, Text *out) {
    for (const OptionSpec *spec = NULL; (spec = next_flag(spec, command));) {
        bool is_switch = spec->kind == VALUE_SWITCH;
        AUTO_TEXT Text values = {0};

        text_format(out, " \\\n      '%s--%s%s[", option_adds_up(spec) ? "*" : "", spec->name,
                    is_switch ? "" : "=");
        add_quoted(spec->help, "'\\''", out);
        text_add(out, is_switch ? "]" : "]:value:");
        add_values(spec, &values);
        if (values.data)
            text_format(out, "(%s)", values.data);
        text_add(out, spec->traits & OPTION_PATH ? "_files'" : "'");
    }
}

static void add_zsh(Text *out) {
    text_add(out, "#compdef nsrun\n_nsrun() {\n  case $((CURRENT > 2))$words[2] in\n");
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++) {
        AUTO_TEXT Text operands = {0};

        text_format(out, "  1%s)\n    shift words\n    ((CURRENT--))\n    _arguments -S",
                    command_table[command].name);
        add_zsh_flags(command, out);
        if (add_operands(command, &operands))
            text_format(out, " ':argument:(%s)' ;;\n", operands.data);
        else
            text_add(out, " '*:argument:_files' ;;\n");
    }
    text_add(out, "  *)\n    ((CURRENT == 2)) && [[ $PREFIX != -* ]] && compadd ");
    add_command_names(out);
    text_add(out, "\n    _arguments -S");
    add_zsh_flags(COMMAND_RUN, out);
    text_add(out, " \\\n      '(-)1:command:_command_names -e' '*::argument:_normal' ;;\n"
                  "  esac\n"
                  "}\n"
                  "# The file is either loaded from fpath, as the function's body, or sourced.\n"
                  "if [[ $funcstack[1] == _nsrun ]]; then _nsrun; else compdef _nsrun nsrun; fi\n");
}

static void add_fish_flags(Command command, Text *out) {
    for (const OptionSpec *spec = NULL; (spec = next_flag(spec, command));) {
        text_format(out, "complete -c nsrun -n '__nsrun_is_at %s' -l %s -d '",
                    command == COMMAND_RUN ? "run" : command_table[command].name, spec->name);
        add_quoted(spec->help, "\\'", out);
        text_add(out, "'");
        if (spec->kind != VALUE_SWITCH) {
            text_format(out, " %s -a '", spec->traits & OPTION_PATH ? "-r" : "-x");
            add_values(spec, out);
            text_add(out, "'");
        }
        text_add(out, "\n");
    }
}

static void add_fish_functions(Text *out) {
    text_add(out,
             "# Prints the words of the command so far. Fails while they are still nsrun's own.\n"
             "function __nsrun_payload\n"
             "  set -l words (commandline -opc)\n"
             "  set -e words[1]\n"
             "  while set -q words[1]\n"
             "    switch $words[1]\n"
             "      case ");
    add_flags_with_values(" ", out);
    text_add(out, "\n"
                  "        set -q words[2]; or return 1\n"
                  "        set -e words[1..2]\n"
                  "      case --\n"
                  "        set -e words[1]\n"
                  "        string escape -- $words\n"
                  "        return 0\n"
                  "      case '-*' 0 1\n"
                  "        set -e words[1]\n"
                  "      case '*'\n"
                  "        string escape -- $words\n"
                  "        return 0\n"
                  "    end\n"
                  "  end\n"
                  "  return 1\n"
                  "end\n"
                  "function __nsrun_is_at\n"
                  "  set -l words (commandline -opc)\n"
                  "  set -l place run\n"
                  "  __nsrun_payload >/dev/null; and set place payload\n"
                  "  contains -- \"$words[2]\" ");
    add_command_names(out);
    text_add(out, "; and set place $words[2]\n"
                  "  contains -- $place $argv\n"
                  "end\n"
                  "function __nsrun_complete_payload\n"
                  "  set -l words (__nsrun_payload) (commandline -ct)\n"
                  "  complete -C\" $words\"\n"
                  "end\n");
}

static void add_fish(Text *out) {
    add_fish_functions(out);
    text_add(
        out,
        "complete -c nsrun -n '__nsrun_is_at run payload' -f -a '(__nsrun_complete_payload)'\n");
    add_fish_flags(COMMAND_RUN, out);
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++) {
        const char *name = command_table[command].name;
        AUTO_TEXT Text operands = {0};

        text_format(out, "complete -c nsrun -n 'test (count (commandline -opc)) = 1' -f -a %s -d '",
                    name);
        add_quoted(command_table[command].help, "\\'", out);
        text_add(out, "'\n");
        if (add_operands(command, &operands))
            text_format(out, "complete -c nsrun -n '__nsrun_is_at %s' -f -a '%s'\n", name,
                        operands.data);
        add_fish_flags(command, out);
    }
}

int completions_write(const char *shell, Text *out, Error *error) {
    if (string_equal(shell, "bash"))
        add_bash(out);
    else if (string_equal(shell, "zsh"))
        add_zsh(out);
    else if (string_equal(shell, "fish"))
        add_fish(out);
    else
        return FAIL(error, EINVAL, "no completions for '%s'; use bash, zsh or fish", shell);
    return 0;
}
