"""--blame names the JUnit test and the line on HotSpot, with no set-up."""

import glob
import os

import pytest
from generated import TOOLS, Suite, blame, place_of, places
from test_hangs import HANGS, hang_of, running

pytestmark = pytest.mark.slow
extended = pytest.mark.extended

OWN_AND_CHILD = "own", "child"
JDKS = {"17": "/usr/bin", "21": TOOLS / "openjdk-21/bin", "25": TOOLS / "openjdk-25/bin"}
JARS = "junit-jupiter-[aep]* junit-platform-[celr]* opentest4j* apiguardian* picocli* univocity*"
JARS += " open-test-reporting* junit4.jar hamcrest.jar"
QUICK = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def compile_all(box):
    """Returns the environment in which the classes run."""
    jars = [jar for name in JARS.split() for jar in glob.glob(f"/usr/share/java/{name}")]
    env = {"CLASSPATH": ":".join(["classes", *sorted(set(map(os.path.realpath, jars)))])}
    flags = " ".join(f"-J{flag}" for flag in QUICK.split())
    script = f"javac {flags} -proc:none -encoding UTF-8 -d classes $(find . -name '*.java')"
    compiled = box.finish(box.spawn("sh", "-c", script, env=env), patience=300)
    assert compiled.code == 0, compiled.err
    return env


def java(jdk, flags):
    return [f"{JDKS[jdk]}/java", *flags.split()]


def junit5(parallel):
    settings = f"enabled={parallel}", "mode.default=concurrent", "config.dynamic.factor=2"
    return [
        "org.junit.platform.console.ConsoleLauncher",
        "--scan-classpath=classes",
        "--details=summary",
        *(f"--config=junit.jupiter.execution.parallel.{line}" for line in settings),
    ]


def summary(origins):
    return {leak: (origin["test"], origin.get("phase")) for leak, origin in origins.items()}


PATH = 'static File path(String name) { return new File(System.getenv("TMPDIR"), "leak-" + name); }'
HEAD = f"""/* package not.this; */
package shop.cart;
import java.io.File;
import JUNIT.*;
public class FILETest {{
    {PATH}
    static {{ path("load-FILE").mkdir(); }}
"""
TEST = """
    @Test public void ID() throws Exception {
        path("own-ID").mkdir();
        Thread helper = new Thread(() -> path("helper-ID").mkdir());
        helper.start(); helper.join();
        new ProcessBuilder("mkdir", path("child-ID").toString()).start().waitFor();
    }
"""
NAME = "shop.cart.FILETest#ID"
PACKAGES = {4: "org.junit", 5: "org.junit.jupiter.api"}


def generate(box, junit, **size):
    for depth in range(1, 6):
        box.mkdir("/".join("src/test/java/shop/cart".split("/")[:depth]))
    head = HEAD.replace("JUNIT", PACKAGES[junit])
    return Suite(box, "src/test/java/shop/cart/FILETest.java", head, TEST, "}\n", **size)


def check(suite, command, named=OWN_AND_CHILD, env=None):
    # A class is initialised for whichever of its tests comes first.
    loading = None, "shop.cart.FILETest", *(NAME.replace("ID", f"FILE{n}") for n in range(8))
    origins = suite.check(command, NAME, named, loading=loading, env=env)
    assert origins["load-a"]["phase"] == "import"


# These make the JVM compile early, throw compiled code away, and lay its objects out otherwise.
EAGER = "-Xbatch -XX:CompileThresholdScaling=0.01"
MODES = [
    *((jdk, flags) for jdk in JDKS for flags in ("", EAGER)),
    ("17", "-XX:-TieredCompilation -XX:CompileThreshold=30 -XX:-UseCompressedOops"),
    ("17", "-Xint -XX:-UseCompressedClassPointers -XX:-CompactStrings"),
    ("21", f"{QUICK} -Xmn2m -XX:HeapBaseMinAddress=40g -Djdk.lang.Process.launchMechanism=FORK"),
    ("25", "-XX:-TieredCompilation -XX:CompileThreshold=30 -XX:+UseCompactObjectHeaders"),
    ("25", "-XX:+UseShenandoahGC -XX:-UseCompressedClassPointers -Xshare:off"),
]


@extended
@pytest.mark.parametrize("jdk, flags", MODES)
def test_junit5(user, jdk, flags):
    suite = generate(user, 5, tests=8)
    env = compile_all(user)
    for parallel in "false", "true":
        check(suite, java(jdk, flags) + junit5(parallel), env=env)


PARALLEL_JUNIT4 = """
import org.junit.experimental.ParallelComputer;
public class Parallel {
    public static void main(String[] names) throws Exception {
        Class<?>[] classes = new Class<?>[names.length];
        for (int i = 0; i < names.length; i++)
            classes[i] = Class.forName(names[i], false, Parallel.class.getClassLoader());
        var computer = new ParallelComputer(true, true);
        var result = org.junit.runner.JUnitCore.runClasses(computer, classes);
        System.exit(result.getFailureCount());
    }
}
"""


@extended
@pytest.mark.parametrize("jdk, flags", [("17", ""), ("17", EAGER), ("25", EAGER)])
def test_junit4(user, jdk, flags):
    suite = generate(user, 4, tests=8)
    user.write("Parallel.java", PARALLEL_JUNIT4)
    env = compile_all(user)
    classes = [f"shop.cart.{file}Test" for file in "abcd"]
    for runner in "org.junit.runner.JUnitCore", "Parallel":
        check(suite, [*java(jdk, flags), runner, *classes], env=env)


POM = """<project>
<modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
<properties>
  <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
</properties>
<dependencies><dependency>
  <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
</dependency></dependencies>
</project>"""


@extended
@pytest.mark.parametrize("option", ["-DforkCount=0", "-DforkCount=2", "-Dparallel=methods"])
def test_maven(user, option):
    suite = generate(user, 4)
    user.write("pom.xml", POM)
    assert user.call("cp", "-rL", "/usr/share/maven-repo", "../repo").code == 0
    command = ["mvn", "-B", "-o", f"-Dmaven.repo.local={user.dir}/repo", "-DthreadCount=2"]
    check(suite, [*command, option, "test"])


@extended
def test_gradle(user):
    suite = generate(user, 4)
    jars = "'/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar'"
    script = f"dependencies {{ testImplementation files({jars}) }}\ntest.maxParallelForks = 2\n"
    user.write("build.gradle", "apply plugin: 'java'\n" + script)
    check(suite, ["gradle", "--offline", "--no-daemon", "-g", user.dir / ".gradle", "test"])


@extended
def test_under_zgc_there_are_lines_and_no_wrong_names(user):
    suite = generate(user, 5)
    check(suite, java("25", "-XX:+UseZGC") + junit5("true"), named=(), env=compile_all(user))


FIXTURES = f"""
import java.io.*;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

abstract class Base {{
    {PATH}
    @BeforeAll static void beforeAll() {{ path("all-up").mkdir(); }}
    @AfterAll static void afterAll() {{ path("all-down").mkdir(); }}
    Base() {{ path("constructor").mkdir(); }}
    @BeforeEach void beforeEach() {{ path("each-up").mkdir(); }}
    @AfterEach void afterEach() {{ path("each-down").mkdir(); }}
    @Test void inherited() {{ path("body").mkdir(); }}
}}
class HeirTest extends Base {{}}

class OtherTest {{
    static int sum;
    static void hot(int round) {{
        sum += round;
        if (round % 1000 == 0) Base.path(round < 20000 ? "none/none" : "compiled").mkdir();
    }}
    @Test void größe漢() {{ for (int round = 0; round <= 20000; round++) hot(round); }} // calls-hot
    @ParameterizedTest @ValueSource(ints = 1) void each(int n) {{ Base.path("parameter").mkdir(); }}
    @Nested class Inner {{ @Test void deep() {{ Base.path("nested").mkdir(); }} }}
}}

@TestMethodOrder(MethodOrderer.MethodName.class)
class ServerTest {{
    static Process server;
    static void ask(String name) throws Exception {{
        String script = "while read name; do mkdir $TMPDIR/leak-$name; echo; done";
        if (server == null) server = new ProcessBuilder("sh", "-c", script).start();
        server.getOutputStream().write((name + "\\n").getBytes());
        server.getOutputStream().flush();
        server.getInputStream().read();
    }}
    @Test void first() throws Exception {{ ask("for-first"); }}
    @Test void second() throws Exception {{ ask("for-second"); }}
    @AfterAll static void stop() throws Exception {{ server.destroy(); server.waitFor(); }}
}}
"""


@pytest.mark.parametrize("jdk", ["17", pytest.param("25", marks=extended)])
def test_junit5_with_fixtures_inheritance_compiled_code_and_a_shared_server(user, jdk):
    user.write("Tests.java", FIXTURES)
    origins = blame(user, java(jdk, f"{QUICK} -Xbatch") + junit5("false"), env=compile_all(user))
    assert summary(origins) == {
        "all-up": ("HeirTest", "shared-setup"),
        "constructor": ("HeirTest#inherited", "setup"),
        "each-up": ("HeirTest#inherited", "setup"),
        "body": ("HeirTest#inherited", None),
        "each-down": ("HeirTest#inherited", "teardown"),
        "all-down": ("HeirTest", "shared-teardown"),
        "compiled": ("OtherTest#größe漢", None),
        "parameter": ("OtherTest#each", None),
        "nested": ("OtherTest$Inner#deep", None),
        "for-first": ("ServerTest#first", None),
        "for-second": (None, None),
    }
    del origins["for-second"]
    for leak, origin in origins.items():
        assert place_of(user, "Tests.java", f'"{leak}"') in places(origin), (leak, origin)
    assert places(origins["compiled"])[1:] == [place_of(user, "Tests.java", "calls-hot")]
    assert origins["body"]["stack"][0]["function"] == "Base.inherited"


OLD_FIXTURES = f"""
import java.io.File;
import org.junit.*;
import org.junit.runners.model.*;

public class Old {{
    {PATH}
    public abstract static class Base {{
        @BeforeClass public static void beforeClass() {{ path("all-up").mkdir(); }}
        @AfterClass public static void afterClass() {{ path("all-down").mkdir(); }}
        @Before public void before() {{ path("each-up").mkdir(); }}
        @After public void after() {{ path("each-down").mkdir(); }}
        @Test(timeout = 0) public void inherited() {{ path("body").mkdir(); }}
    }}
    public static class Heir extends Base {{}}
    public static class Timed {{
        @Test(timeout = 300000) public void own() {{ path("timed").mkdir(); }}
    }}
    public static class TimedBase {{
        @Test(timeout = 300000) public void shared() {{ path("timed-inherited").mkdir(); }}
    }}
    public static class TimedHeir extends TimedBase {{}}
    public static class OwnRunner extends org.junit.runners.BlockJUnit4ClassRunner {{
        public OwnRunner(Class<?> tests) throws InitializationError {{ super(tests); }}
        protected Statement methodInvoker(FrameworkMethod method, Object test) {{
            return new Statement() {{
                public void evaluate() throws Throwable {{ method.invokeExplosively(test); }}
            }};
        }}
    }}
    @org.junit.runner.RunWith(OwnRunner.class) public static class Own {{
        @Before public void before() {{}}
        @Test public void it() {{ path("own-runner").mkdir(); }}
    }}
    public static class Third extends junit.framework.TestCase {{
        protected void setUp() {{ path("third-up").mkdir(); }}
        public void testIt() {{ path("third").mkdir(); }}
    }}
}}
"""


@extended
def test_junit4_with_fixtures_inheritance_and_timeouts(user):
    user.write("Old.java", OLD_FIXTURES)
    classes = [f"Old${name}" for name in ("Heir", "Timed", "TimedHeir", "Own", "Third")]
    command = [*java("17", QUICK), "org.junit.runner.JUnitCore", *classes]
    origins = blame(user, command, env=compile_all(user))
    assert summary(origins) == {
        "all-up": ("Old$Heir", "shared-setup"),
        "each-up": ("Old$Heir#inherited", "setup"),
        "body": ("Old$Heir#inherited", None),
        "each-down": ("Old$Heir#inherited", "teardown"),
        "all-down": ("Old$Heir", "shared-teardown"),
        "timed": ("Old$Timed#own", None),
        "timed-inherited": (None, None),
        "own-runner": ("Old$Own#it", None),
        "third-up": ("Old$Third#testIt", "setup"),
        "third": ("Old$Third#testIt", None),
    }
    for leak, origin in origins.items():
        assert places(origin)[0] == place_of(user, "Old.java", f'"{leak}"'), leak


TWIN = """package PACKAGE;
public class Twin {
    public static void main(String[] words) {
        new java.io.File(System.getenv("TMPDIR"), "leak-" + words[0]).mkdir();
    }
}
"""


@extended
def test_of_sources_with_one_name_the_package_and_then_the_module_decide(user):
    for module, package in ("one", "same"), ("two", "same"), ("three", "other"):
        user.mkdir(module)
        user.write(f"{module}/Twin.java", TWIN.replace("PACKAGE", package))
        assert user.call("javac", "-d", module, f"{module}/Twin.java").code == 0
    script = "java -cp three other.Twin by-package; java -cp one same.Twin in-doubt;"
    origins = blame(user, ["sh", "-c", script + "cd two; java same.Twin by-module"])
    assert {leak: places(origin) for leak, origin in origins.items()} == {
        "by-package": [("three/Twin.java", 4)],
        "by-module": [("two/Twin.java", 4)],
        "in-doubt": [],
    }


@extended
def test_a_java_that_is_too_old_is_named_and_gives_no_stack(user):
    user.write("Twin.java", TWIN.replace("PACKAGE", "old"))
    command = [TOOLS / "openjdk-11/bin/java", "Twin.java", "file"]
    result, report = user.run_reported("--blame", cmd=command)
    assert "this Java is older than 17" in result.err
    assert [leak["origin"]["stack"] for leak in report["leaks"]["files"]] == [None]


HUNG_TESTS = """
import java.io.File;
import org.junit.jupiter.api.*;
import org.junit.jupiter.api.parallel.ResourceLock;

class HungTest {
    static volatile boolean isDone;
    static void ready(String name) throws Exception { new File(name).createNewFile(); }

    @Test void passes() {}
    @Test @ResourceLock("one") void sleeps() throws Exception {
        ready("sleeps");
        Thread.sleep(300000); // at-sleeps
    }
    @Test void deadlocks() throws Exception {
        var lock = new java.util.concurrent.Semaphore(0);
        var holder = new Thread(() -> { synchronized (lock) { lock.release(); pause(); } });
        holder.start();
        lock.acquire();
        ready("deadlocks");
        synchronized (lock) { isDone = true; } // at-deadlocks
    }
    static void pause() { while (!isDone) java.util.concurrent.locks.LockSupport.park(); }
    @Test void spins() throws Exception {
        for (long i = 0; !isDone; i++) if (i == 1 << 26) ready("spins"); // at-spins
    }
}

class LateTest {
    @Test @ResourceLock("one") void waitsForItsTurn() {}
}

class Lingers {
    public static void main(String[] words) throws Exception {
        new Thread(HungTest::pause, "forgotten").start();
        HungTest.ready("lingers");
    }
}
"""


def hung_junit5(box, jdk, flags, *selection):
    box.write("Hung.java", HUNG_TESTS)
    launcher = "org.junit.platform.console.ConsoleLauncher"
    # The JVM would turn TERM into an exit status of its own.
    command = ["sh", "-c", '"$@"; true', "sh", *java(jdk, flags), launcher, *selection]
    return command, compile_all(box)


@extended
@pytest.mark.parametrize("jdk", ["17", "25"])
def test_hung_tests_that_run_in_parallel(user, jdk):
    settings = "enabled=true", "mode.default=concurrent", "config.strategy=fixed"
    settings += ("config.fixed.parallelism=6",)
    options = [f"--config=junit.jupiter.execution.parallel.{line}" for line in settings]
    command, env = hung_junit5(user, jdk, "-Xbatch", "-cHungTest", "-cLateTest", *options)
    _, hang = hang_of(user, command, *HANGS, env=env)
    assert running(hang) == {
        f"HungTest#{how}": place_of(user, "Hung.java", f"at-{how}") for how in HANGS
    }


@extended
@pytest.mark.parametrize("how", HANGS)
def test_a_hung_test_that_runs_alone(user, how):
    flags = f"{QUICK} -Xbatch"
    command, env = hung_junit5(user, "17", flags, "-mHungTest#passes", f"-mHungTest#{how}")
    _, hang = hang_of(user, command, how, env=env)
    assert running(hang) == {f"HungTest#{how}": place_of(user, "Hung.java", f"at-{how}")}


@extended
def test_a_test_that_spins_in_the_interpreter_has_a_name(user):
    command, env = hung_junit5(user, "17", "-Xint", "-mHungTest#spins")
    assert running(hang_of(user, command, "spins", env=env)[1]) == {"HungTest#spins": None}


@extended
@pytest.mark.parametrize("jdk", ["17", "25"])
def test_the_thread_that_keeps_a_jvm_alive_is_named(user, jdk):
    user.write("Hung.java", HUNG_TESTS)
    command = ["sh", "-c", '"$@"; true', "sh", *java(jdk, QUICK), "Lingers"]
    _, hang = hang_of(user, command, "lingers", env=compile_all(user))
    (threads,) = hang["threads"]
    assert hang["after_last_test"] and (threads["name"], threads["holds_exit"]) == (
        "forgotten",
        True,
    )
    assert threads["stack"][0]["function"] == "HungTest.pause"
