"""How toolchains are recognised, and which variables and presets follow. No real tool runs here."""

import shlex

import pytest
from accounts import NAME, host_fixture  # noqa: F401

TOOL_VARIABLES = {
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "_JAVA_OPTIONS",
    "GRADLE_OPTS",
    "GOFLAGS",
    "MSBUILDDISABLENODEREUSE",
    "NX_DAEMON",
    "NX_SKIP_NX_CACHE",
    "TURBO_FORCE",
}
JVM = {"JAVA_TOOL_OPTIONS"}
GRADLE = {"JAVA_TOOL_OPTIONS", "GRADLE_OPTS"}
NX = {"NX_DAEMON", "NX_SKIP_NX_CACHE"}


def variables(box, *options, cmd=("printenv",), **spawn):
    """What the payload gets. A stand-in for a tool prints that too."""
    result = box.run(*options, cmd=cmd, **spawn)
    assert result.code == 0, result
    return dict(line.split("=", 1) for line in result.out.splitlines())


def tool_variables(box, *options, **start):
    return TOOL_VARIABLES & set(variables(box, *options, **start))


def stand_in(box, name):
    return box.write(box.dir / name, "#!/bin/sh\nprintenv\n", 0o755)


@pytest.mark.parametrize(
    "file, expected",
    [
        ("pom.xml", JVM),
        ("build.xml", JVM),
        ("build.sbt", JVM),
        ("settings.gradle.kts", GRADLE),
        ("go.mod", {"GOFLAGS"}),
        ("Shop.Tests.csproj", {"MSBUILDDISABLENODEREUSE"}),
        ("nx.json", NX),
        ("turbo.json", {"TURBO_FORCE"}),
        ("pom.xml.orig", set()),
        ("cargo.mod", set()),
    ],
)
def test_by_its_project_file(user, file, expected):
    user.write(file, "")
    assert tool_variables(user) == expected


@pytest.mark.parametrize(
    "command, expected",
    [
        ("{}/java", JVM),
        ("{}/mvnw test", JVM),
        ("{}/gradlew test", GRADLE),
        ("env A=1 timeout 60 {}/go test", {"GOFLAGS"}),
        ("sh -c 'true&&{}/nx test'", NX),
        ("{}/pytest tests/java go", set()),
        ("{}/cargo test", set()),
    ],
)
def test_by_the_command(user, command, expected):
    for name in "java", "mvnw", "gradlew", "go", "nx", "pytest", "cargo":
        stand_in(user, name)
    assert tool_variables(user, cmd=shlex.split(command.format(user.dir))) == expected


def test_the_repositorys_root_counts_and_no_other_parent(user):
    inner = user.mkdir("services/api")
    user.write("pom.xml", "")
    user.write("services/go.mod", "")
    assert tool_variables(user, cwd=inner) == set()
    user.write(".git", "")
    assert tool_variables(user, cwd=inner) == JVM


def test_a_directory_that_is_huge_or_cannot_be_listed(user):
    for number in range(3000):
        (user.work / str(number)).touch()
    for name in "pom.xml", "go.mod", "nx.json", "turbo.json", "build.gradle":
        user.write(name, "")
    expected = GRADLE | NX | {"GOFLAGS", "TURBO_FORCE"}
    assert tool_variables(user) == expected
    user.work.chmod(0o300)
    assert tool_variables(user) == expected


def test_the_callers_value_is_added_to(user):
    user.write("pom.xml", "")
    user.write("go.mod", "")
    mine = {
        "JAVA_TOOL_OPTIONS": "-Xmx1g",
        "_JAVA_OPTIONS": "-Djava.io.tmpdir=/var/tmp",
        "JDK_JAVA_OPTIONS": "-ea",
        "GOFLAGS": "-count=3",
    }
    got = variables(user, env=mine)
    ours = f"-Djava.io.tmpdir={got['TMPDIR']}"
    # Of two such options, the later one counts.
    assert {name: got[name] for name in mine} == {
        "JAVA_TOOL_OPTIONS": f"-Xmx1g {ours}",
        "_JAVA_OPTIONS": f"-Djava.io.tmpdir=/var/tmp {ours}",
        "JDK_JAVA_OPTIONS": "-ea",
        "GOFLAGS": "-count=1 -count=3",
    }
    assert variables(user, "--clear-env", env=mine)["GOFLAGS"] == "-count=1"


def test_env_beats_it_and_no_presets_drops_it(user):
    user.write("build.gradle", "")
    got = variables(user, "--env=JAVA_TOOL_OPTIONS=-ea")
    assert got["JAVA_TOOL_OPTIONS"] == "-ea" and "GRADLE_OPTS" in got
    assert tool_variables(user, "--no-presets") == set()


def test_verbose_shows_what_is_added_and_not_the_callers_part(user):
    user.write("go.mod", "")
    result = user.run("--verbose", env={"GOFLAGS": "-ldflags=secret"})
    assert "nsrun: GOFLAGS += -count=1 (for Go, recognised by go.mod)\n" in result.err
    assert "secret" not in result.err


def test_the_jvm_follows_a_tmpdir_that_was_named(user):
    user.write("pom.xml", "")
    got = variables(user, "--private=tmp", "--env=TMPDIR=/tmp")
    assert got["JAVA_TOOL_OPTIONS"] == "-Djava.io.tmpdir=/tmp"


def test_a_base_with_spaces_and_quotes_stays_one_option(user):
    user.write("pom.xml", "")
    got = variables(user, "--base", user.mkdir("""it's a "base" \\"""))
    assert shlex.split(got["JAVA_TOOL_OPTIONS"]) == [f"-Djava.io.tmpdir={got['TMPDIR']}"]


@pytest.mark.parametrize(
    "options, is_off",
    [
        ([], True),
        (["--leak-gate=report"], False),
        (["--leak-gate=off", "--blame"], False),
        (["--leak-gate=report", "--process-gate=enforce"], True),
        (["--leak-gate=report", "--outside-gate=enforce"], True),
        (["--leak-gate=report", "--history=runs"], True),
    ],
)
def test_a_cache_of_results_is_off_only_where_it_could_hide_a_leak(user, options, is_off):
    user.write("go.mod", "")
    user.write("nx.json", "")
    caches = {"GOFLAGS", "NX_SKIP_NX_CACHE"} if is_off else set()
    assert tool_variables(user, *options) == {"NX_DAEMON"} | caches


def test_goflags_from_gos_own_file_are_not_lost(user):
    user.write("go.mod", "")
    user.write(user.mkdir(user.dir / ".config/go") / "env", "GOPROXY=off\nGOFLAGS=-tags=db\n")
    assert variables(user)["GOFLAGS"] == "-count=1 -tags=db"
    assert variables(user, env={"GOFLAGS": "-v"})["GOFLAGS"] == "-count=1 -v"
    assert variables(user, env={"GOENV": "off"})["GOFLAGS"] == "-count=1"
    assert variables(user, "--private=home")["GOFLAGS"] == "-count=1"


def test_that_file_is_read_with_the_users_rights(host):
    host.box.write("go.mod", "")
    (host.home / ".config/go").mkdir(parents=True)
    settings = host.box.write(host.home / ".config/go/env", "GOFLAGS=-tags=db\n", 0o600)
    assert variables(host, "--user", NAME)["GOFLAGS"] == "-count=1"
    host.give(settings)
    assert variables(host, "--user", NAME)["GOFLAGS"] == "-count=1 -tags=db"


def test_only_dotnets_empty_directories_are_no_leak_and_only_under_dotnet(user):
    script = "cd $TMPDIR; mkdir aB3xYz full12 seven77; touch full12/data file12"

    def leaks():
        return {leak["name"] for leak in user.run_reported(sh=script)[1]["leaks"]["files"]}

    assert leaks() == {"aB3xYz", "full12", "seven77", "file12"}
    user.write("a.csproj", "")
    assert leaks() == {"full12", "seven77", "file12"}


def test_a_toolchains_daemon_is_ended_at_once_and_in_silence(user):
    """Its stdin is a pipe, so any other would be waited for, in case it is a filter."""
    daemon = "/sdk/Roslyn/bincore/VBCSCompiler"
    script = f"""true | bash -c 'exec -a {daemon} sleep 300' &
        until [ "$(cut -d '' -f1 /proc/$!/cmdline)" = {daemon} ]; do sleep 0.01; done"""
    options = "--process-gate=enforce", "--settle-ms=0"

    assert user.run(*options, "--drain-ms=0", sh=script).code == 65
    user.write("a.csproj", "")
    assert user.run(*options, "--drain-ms=1h", sh=script) == (0, "", "")


def test_nx_gets_no_user_namespace_unless_a_tmpfs_is_named(user):
    script = "echo $NSRUN_SCRATCH_USED"
    assert user.run(sh=script).out == "tmpfs\n"
    user.write("nx.json", "")
    assert user.run(sh=script) == (0, "dir\n", "")
    assert user.run("--scratch=tmpfs", sh=script).out == "tmpfs\n"


def left_outside(box, files, *options, **spawn):
    """Which of `files` are reported, when a suite makes them in directories that are there."""
    for file in files:
        for parent in reversed(file.parents):
            if not parent.exists():
                box.mkdir(parent)
    result, report = box.run_reported("--blame", *options, cmd=["touch", *files], **spawn)
    assert result.code == 0, result
    return {leak["path"] for leak in report["leaks"]["outside"]}


CACHES = """
    .cargo/registry/index .cargo/.package-cache .m2/repository/a.jar .gradle/caches/a .npm/_logs/a
    .nuget/packages/a .local/share/vitest/token .local/share/uv/python/a .yarn/berry/cache/a
    .bun/install/cache/a go/pkg/mod/a work/.phpunit.result.cache work/src/__pycache__/a.pyc
""".split()
NO_CACHES = """
    .cargo/credentials.toml .cargo/config.toml .cargo/bin/tool .m2/settings.xml .npmrc
    .gradle/gradle.properties .gradle/init.d/a.gradle .ivy2/.credentials .sbt/1.0/global.sbt
    .gem/credentials .local/share/gem/credentials .bundle/config .composer/auth.json
    .local/share/uv/credentials/credentials.toml .config/matplotlib/matplotlibrc .bun/bin/tool
    .dotnet/tools/tool .rustup/settings.toml go/bin/tool .local/share/pnpm/global/a
""".split()


def test_presets_hide_caches_and_no_settings(user):
    files = [user.dir / name for name in CACHES + NO_CACHES]
    assert left_outside(user, files) == {str(user.dir / name) for name in NO_CACHES}


def test_presets_follow_the_variables_that_move_a_cache(user):
    env = {
        "CARGO_HOME": user.dir / "c[1]",
        "UV_CACHE_DIR": f"{user.dir}/uv/",
        "npm_config_cache": "../npm",
        "XDG_DATA_HOME": user.dir / "data",
        "GOPATH": f"{user.dir}/first:{user.dir}/second",
    }
    caches = "c[1]/registry/a uv/a npm/a data/pnpm/store/a first/pkg/mod/a gradle/caches/a".split()
    others = "c[1]/credentials.toml c1/registry/a data/shop/a second/pkg/mod/a".split()
    files = [user.dir / name for name in caches + others]
    found = left_outside(user, files, f"--env=GRADLE_USER_HOME={user.dir}/gradle", env=env)
    assert found == {str(user.dir / name) for name in others}


@pytest.mark.parametrize("cache", ["/", "/tmp", ".", ".."])
def test_a_cache_that_would_hide_everything_is_no_preset(user, cache):
    stray = user.work / "stray"
    assert left_outside(user, [stray], env={"UV_CACHE_DIR": cache}) == {str(stray)}


@pytest.mark.parametrize(
    "options, code",
    [
        ([], 0),
        (["--no-presets"], 65),
        (["--registered-prefixes=other-"], 65),
        (["--no-presets", "--registered-prefixes=lisa-"], 0),
    ],
)
def test_the_default_prefix_is_a_preset(user, options, code):
    assert user.run(*options, sh="touch $TMPDIR/lisa-x").code == code
