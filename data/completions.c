/* Prints the completion script for bash, zsh or fish from the option table, at build time. */
#include <stdio.h>
#include <stdlib.h>

#include "src/options/table.h"

static const OptionSpec *next_flag(const OptionSpec *previous, Command command) {
    for (const OptionSpec *spec = previous ? previous + 1 : option_table;
         spec < option_table + option_count; spec++)
        if (option_applies(spec, command) && !(spec->traits & OPTION_NO_FLAG))
            return spec;
    return NULL;
}

static void print_values(const OptionSpec *spec) {
    if (spec->kind == VALUE_BIT)
        printf("0 1");
    for (size_t i = 0; spec->choices && spec->choices[i]; i++)
        printf("%s%s", i ? " " : "", spec->choices[i]);
}

static bool has_values(const OptionSpec *spec) {
    return spec->choices || spec->kind == VALUE_BIT;
}

/* For the inside of single quotes; `quote` is how the shell writes one there. */
static void print_quoted(const char *text, const char *quote) {
    for (; *text; text++)
        if (*text == '\'')
            fputs(quote, stdout);
        else
            putchar(*text);
}

static void print_command_names(void) {
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++) {
        printf("%s%s", command == COMMAND_DOCTOR ? "" : " ", command_table[command].name);
    }
}

static void print_bash_flags(const char *pattern, Command command) {
    printf("    %s) words='", pattern);
    for (const OptionSpec *spec = NULL; (spec = next_flag(spec, command));)
        printf("--%s ", spec->name);
    printf("' ;;\n");
}

static void print_bash(void) {
    printf("_nsrun() {\n"
           "  local current=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} words i\n"
           "  # In --flag=value, the = is a word of its own.\n"
           "  [[ $current != = ]] || current=\n"
           "  [[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}\n"
           "  for ((i = 1; i < COMP_CWORD; i++)); do\n"
           "    if [[ ${COMP_WORDS[i]} == -- ]]; then\n"
           "      declare -F _command_offset >/dev/null && _command_offset $((i + 1))\n"
           "      return\n"
           "    fi\n"
           "  done\n"
           "  case ${COMP_WORDS[1]} in\n");
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++) {
        print_bash_flags(command_table[command].name, command);
    }
    print_bash_flags("*", COMMAND_RUN);
    printf("  esac\n  ((COMP_CWORD > 1)) || words+='");
    print_command_names();
    printf("'\n  case $flag in\n");
    for (const OptionSpec *spec = option_table; spec < option_table + option_count; spec++) {
        if (spec->kind == VALUE_SWITCH)
            continue;
        printf("    --%s) words='", spec->name);
        print_values(spec);
        printf("' ;;\n");
    }
    printf("  esac\n"
           "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
           "}\n"
           "complete -o default -F _nsrun nsrun\n");
}

static void print_zsh_flags(Command command) {
    printf("    _arguments -S");
    for (const OptionSpec *spec = NULL; (spec = next_flag(spec, command));) {
        bool is_switch = spec->kind == VALUE_SWITCH;
        printf(" \\\n      '%s--%s%s[", option_adds_up(spec) ? "*" : "", spec->name,
               is_switch ? "" : "=");
        print_quoted(spec->help, "'\\''");
        printf("]%s", is_switch ? "" : ":value:");
        if (has_values(spec)) {
            printf("(");
            print_values(spec);
            printf(")");
        }
        printf("%s'", spec->traits & OPTION_PATH ? "_files" : "");
    }
    printf(" %s\n    ;;\n", command == COMMAND_RUN ? "" : "'*:argument:_files'");
}

static void print_zsh(void) {
    printf("#compdef nsrun\n"
           "local end=${words[(ie)--]}\n"
           "if ((end < CURRENT)); then\n"
           "  shift end words\n"
           "  ((CURRENT -= end))\n"
           "  _normal\n"
           "  return\n"
           "fi\n"
           "if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then\n"
           "  compadd ");
    print_command_names();
    printf("\n  return\nfi\ncase $words[2] in\n");
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++) {
        printf("  %s)\n    shift words\n    ((CURRENT--))\n", command_table[command].name);
        print_zsh_flags(command);
    }
    printf("  *)\n");
    print_zsh_flags(COMMAND_RUN);
    printf("esac\n");
}

static void print_fish_flags(Command command) {
    for (const OptionSpec *spec = NULL; (spec = next_flag(spec, command));) {
        printf("complete -c nsrun -n '__nsrun_is_at %s' -l %s -d '",
               command == COMMAND_RUN ? "run" : command_table[command].name, spec->name);
        print_quoted(spec->help, "\\'");
        printf("'");
        if (spec->kind != VALUE_SWITCH) {
            printf(" %s -a '", spec->traits & OPTION_PATH ? "-r" : "-x");
            print_values(spec);
            printf("'");
        }
        printf("\n");
    }
}

static void print_fish(void) {
    printf("function __nsrun_is_at\n"
           "  set -l words (commandline -opc)\n"
           "  set -l place run\n"
           "  contains -- \"$words[2]\" ");
    print_command_names();
    printf("; and set place $words[2]\n"
           "  contains -- -- $words; and set place payload\n"
           "  test $place = $argv[1]\n"
           "end\n"
           "function __nsrun_complete_payload\n"
           "  set -l words (commandline -opc)\n"
           "  set -e words[1..(contains -i -- -- $words)]\n"
           "  set words (string escape -- $words) (commandline -ct)\n"
           "  complete -C\" $words\"\n"
           "end\n"
           "complete -c nsrun -n '__nsrun_is_at payload' -f -a '(__nsrun_complete_payload)'\n");
    print_fish_flags(COMMAND_RUN);
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++) {
        printf("complete -c nsrun -n 'test (count (commandline -opc)) = 1' -f -a %s -d '",
               command_table[command].name);
        print_quoted(command_table[command].help, "\\'");
        printf("'\n");
        print_fish_flags(command);
    }
}

int main(int argc, char **argv) {
    const char *shell = argc == 2 ? argv[1] : "";

    if (string_equal(shell, "bash"))
        print_bash();
    else if (string_equal(shell, "zsh"))
        print_zsh();
    else if (string_equal(shell, "fish"))
        print_fish();
    else
        return EXIT_FAILURE;
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
