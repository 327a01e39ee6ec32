"""What `nsrun completions` makes each real shell offer."""

import pytest
from test_options import COMMANDS, flags_in_help

# zsh completes only at a terminal. This one lists each candidate between marks, in place of
# offering it.
ZSH = r"""
zmodload zsh/zpty
cat >setup <<'END'
autoload -U compinit; compinit -u -D; source ./script; print $$ >pid
compadd() {
  local -a found
  [[ " ${@[1,(i)(-|--)]} " == *" -"[OAD]" "* ]] || builtin compadd -O found "$@"
  (($#found)) && print -rl -- "" "<"${^found}">"
  builtin compadd "$@"
}
done_() { print -l "" DONE$((1 + 1)) }; comppostfuncs=(done_); unsetopt autolist
END
zpty z exec zsh -f
zpty -w z 'source ./setup; print READY$((1 + 1))'
zpty -r z out '*READY2*'
zpty -wn z "nsrun $WORDS"$'\t'
zpty -r z out '*DONE2*'
zpty -w z $'\C-uexit'
while zpty -r z rest; do :; done
zpty -d z
while kill -0 $(<pid) 2>/dev/null; do sleep 0.01; done
print -r -- $out | sed -n 's/^<\(.*\)>\r$/\1/p'
"""

# Each prints what completing $WORDS offers. bash-completion's function is stood in for.
COMPLETERS = {
    "bash": "_command_offset() { COMPREPLY=(command-at-$1); }; source ./script;"
    "COMP_WORDS=(nsrun $WORDS); COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
    '_nsrun; echo "${COMPREPLY[@]}"; wait',  # bash would exit ahead of its <(compgen)
    "zsh": ZSH,
    "fish": 'source ./script; complete -C "nsrun $WORDS" | cut -f1',
}


def complete(box, shell, words):
    box.write("script", box.call("nsrun", "completions", shell).out)
    result = box.call(shell, "-c", COMPLETERS[shell], env={"WORDS": words})
    assert result.err == ""
    return set(result.out.split())


@pytest.mark.parametrize("shell", COMPLETERS)
def test_completions_offer_the_flags_of_help(user, shell):
    for command in COMMANDS:
        offered = complete(user, shell, " ".join([*command, "--"]))
        assert {word for word in offered if word.startswith("--")} == flags_in_help(user, *command)


@pytest.mark.parametrize(
    "shell, words, expected",
    [
        ("bash", "--scratch t", "tmpfs"),
        ("bash", "--scratch = t", "tmpfs"),
        ("bash", "--scratch =", "auto dir tmpfs"),
        ("bash", "--suite gc --mem", "--memory"),
        ("bash", "--suite test : e2e --scratch = dir --blame 1 --mem", "--memory"),
        ("bash", "--suite x -- restric", "command-at-4"),
        ("bash", "--suite x --blame pytest --mem", "command-at-4"),
        ("bash", "restric", "restrict"),
        ("bash", "docto", "doctor"),
        ("bash", "completions z", "zsh"),
        ("zsh", "--scratch t", "tmpfs"),
        ("zsh", "--suite gc --mem", "--memory"),
        ("zsh", "--blame restric", "restrict"),
        ("zsh", "--suite x -- nsrun gc --dry", "--dry-run"),
        ("zsh", "--blame nsrun gc --dry", "--dry-run"),
        ("zsh", "docto", "doctor"),
        ("zsh", "completions z", "zsh"),
        ("fish", "--scratch=t", "--scratch=tmpfs"),
        ("fish", "--suite gc --mem", "--memory"),
        ("fish", "--suite x -- restric", "restrict"),
        ("fish", "--blame restric", "restrict"),
        ("fish", "--suite x -- nsrun gc --dry", "--dry-run"),
        ("fish", "--suite x nsrun gc --dry", "--dry-run"),
        ("fish", "completions z", "zsh"),
    ],
)
def test_completions_know_where_they_are(user, shell, words, expected):
    assert complete(user, shell, words) == set(expected.split())
