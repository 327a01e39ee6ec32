"""--private home."""

import os

import pytest

HOME = "--private=home"


def test_it_is_empty_private_and_gone_afterwards(box):
    box.write(box.dir / ".profile", "")
    script = "ls -A ~; stat -c '%a %u' ~; echo $NSRUN_ROOT ~; env | grep ^XDG_.*HOME | sort"
    result = box.run(HOME, sh=script, env={"XDG_CACHE_HOME": box.dir})
    mode, uid, root, home, *variables = result.out.split()
    assert (result.code, mode, int(uid), home) == (0, "700", box.user.pw_uid, f"{root}/home")
    assert variables == [
        f"XDG_CACHE_HOME={home}/.cache",
        f"XDG_CONFIG_HOME={home}/.config",
        f"XDG_DATA_HOME={home}/.local/share",
        f"XDG_STATE_HOME={home}/.local/state",
    ]
    assert not os.path.exists(home)


@pytest.mark.parametrize(
    "wrapper, options",
    [
        (["restrict", "container", "--"], []),
        ([], ["--isolate", "--clear-env"]),
        ([], ["--confine", "--never-write=/"]),
        ([], ["--display=xvfb"]),
    ],
)
def test_it_is_gated(box, wrapper, options):
    def run(script):
        return box.call(*wrapper, *box.command(HOME, *options, sh=script))

    assert run("mkdir -p $XDG_CONFIG_HOME $XDG_CACHE_HOME/go-build").code == 0
    result = run("mkdir -p $XDG_CONFIG_HOME/shop; touch ~/.shoprc")
    assert result.code == 65 and ".shoprc" in result.err and ".config/shop" in result.err
    assert not (box.dir / ".shoprc").exists()


def test_x_clients_still_find_their_cookie(box):
    result = box.run(HOME, sh="echo $XAUTHORITY", env={"DISPLAY": ":7"})
    assert result.out == f"{box.dir}/.Xauthority\n"


@pytest.mark.parametrize("script", ["rm -r ~", "chmod 0 ~", "rmdir ~; ln -s $PWD ~"])
def test_a_suite_that_does_away_with_it(box, script):
    kept = box.write("kept", "")
    assert box.run(HOME, sh=script).code == 0 and kept.exists()


@pytest.mark.parametrize("afterwards", ["true", "chmod 0 ~"])
def test_one_that_the_suite_remade_is_still_gated(box, afterwards):
    remake = "rmdir ~ && mkdir ~ ~/.cache"
    assert box.run(HOME, sh=f"{remake} && {afterwards}") == (0, "", "")
    result, report = box.run_reported(HOME, sh=f"{remake} && touch ~/left && {afterwards}")
    assert result.code == 65
    assert [(leak["area"], leak["name"]) for leak in report["leaks"]["files"]] == [("home", "left")]


@pytest.mark.extended
def test_a_toolchain_in_the_real_home_is_found_through_its_variable(box):
    """rbenv's `ruby` is chosen by what lies in ~/.rbenv, as rustup's `cargo` is by ~/.rustup."""
    box.mkdir(box.dir / ".rbenv")
    (box.mkdir(box.dir / ".rbenv/versions") / "3.0.0").symlink_to("/usr")
    box.write(".ruby-version", "3.0.0\n")
    command = "rbenv", "exec", "ruby", "-e", "print Dir.empty?(Dir.home)"

    assert box.call(*command).out == "false"
    assert "is not installed" in box.run(HOME, cmd=command).err
    assert box.run(HOME, f"--env=RBENV_ROOT={box.dir}/.rbenv", cmd=command) == (0, "true", "")


@pytest.mark.extended
def test_cargo_finds_its_own_home_through_its_variable(box):
    home = box.mkdir("home")
    box.write(box.mkdir(home / ".cargo") / "config.toml", '[alias]\nmine = "test --offline"')
    assert box.call("cargo", "new", "-q", "--lib", "--vcs=none", "demo").code == 0
    test = dict(cmd=["cargo", "mine"], cwd=box.work / "demo", env={"HOME": home})

    assert "mine" in box.call("cargo", "--list", env=test["env"]).out
    assert box.run(HOME, **test).code == 101
    result = box.run(HOME, f"--env=CARGO_HOME={home}/.cargo", **test)
    assert result.code == 0 and "1 passed" in result.out, result
