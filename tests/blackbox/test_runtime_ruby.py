"""--blame names the test and the line under Ruby, and its agent changes nothing."""

import pytest
from generated import ALL, TOOLS, Suite, blame, place_of, places
from test_hangs import hang_of, running

pytestmark = pytest.mark.slow
extended = pytest.mark.extended

NEWEST = str(TOOLS / "ruby-4.0/bin/ruby")
rubies = pytest.mark.parametrize(
    "ruby", ["ruby", pytest.param(NEWEST, marks=extended)], ids=["oldest", "newest"]
)

HEAD = """
def path(name) "#{ENV['TMPDIR']}/leak-#{name}" end
Dir.mkdir(path('load-FILE'))
"""
BODY = """
    Dir.mkdir(path('own-ID'))
    Thread.new { Dir.mkdir(path('helper-ID')) }.join
    system('mkdir', path('child-ID'))
    Process.wait(fork { Dir.mkdir(path('forked-ID')); exit! })
  end
"""
KINDS = *ALL, "forked"
EVERYTHING = {"named": KINDS, "lined": KINDS, "kinds": KINDS}
LOAD_ALL = "-e", "Dir['./*_test.rb'].each { |file| require file }"


@rubies
@pytest.mark.parametrize(
    "mode", [pytest.param("", marks=extended), "parallelize_me!"], ids=["serial", "threads"]
)
def test_minitest(user, ruby, mode):
    head = f"require 'minitest/autorun'{HEAD}class TFILE < Minitest::Test\n{mode}\n"
    suite = Suite(user, "FILE_test.rb", head, "  def test_ID" + BODY, "end\n", files="ab", tests=4)
    suite.check([ruby, *LOAD_ALL], "TFILE#test_ID", **EVERYTHING, env={"MT_CPU": 4})


@extended
@rubies
def test_test_unit(user, ruby):
    head = f"require 'test/unit'{HEAD}class TFILE < Test::Unit::TestCase\n"
    suite = Suite(user, "FILE_test.rb", head, "  def test_ID" + BODY, "end\n", tests=4)
    suite.check([ruby, *LOAD_ALL], "TFILE#test_ID", **EVERYTHING)


@extended
def test_minitest_under_rake_and_bundler(user):
    head = f"require 'minitest/autorun'{HEAD}describe 'FILE' do\n"
    suite = Suite(user, "FILE_test.rb", head, "  it 'ID' do" + BODY, "end\n", tests=1)
    user.write("Gemfile", "gem 'minitest'\ngem 'rake'\n")
    user.write(
        "Rakefile", "require 'rake/testtask'\nRake::TestTask.new { _1.pattern = '*_test.rb' }"
    )
    suite.check(["bundle", "exec", "rake", "test"], "FILE#test_0001_ID", **EVERYTHING)


@extended
@pytest.mark.parametrize("jobs", [1, 4])
def test_rspec(user, jobs):
    head = HEAD + "RSpec.describe 'FILE' do\n"
    suite = Suite(user, "FILE_spec.rb", head, "  it 'ID' do" + BODY, "end\n", tests=5)
    # rspec runs in parallel only as several processes.
    command = ["sh", "-c", f"ls *_spec.rb | xargs -P{jobs} -n{4 // jobs} rspec"]
    suite.check(command, "FILE_spec.rb::FILE ID", **EVERYTHING)


MAKE = """def make(name) Dir.mkdir("#{ENV['TMPDIR']}/leak-#{name}") end\n"""
RSPEC_HOOKS = """
RSpec.describe 'all' do
  before(:all) { make('shared-setup') }
  before { make('setup') }
  after { make('teardown') }
  after(:all) { make('shared-teardown') }
  it('one') { make('test') }
end
"""


@extended
def test_a_hook_of_rspec_says_so(user):
    user.write("a_spec.rb", MAKE + RSPEC_HOOKS)
    found = blame(user, ["rspec", "a_spec.rb"])
    assert {name: (origin["test"], origin["phase"]) for name, origin in found.items()} == {
        "shared-setup": ("a_spec.rb", "shared-setup"),
        "setup": ("a_spec.rb::all one", "setup"),
        "test": ("a_spec.rb::all one", None),
        "teardown": ("a_spec.rb::all one", "teardown"),
        "shared-teardown": ("a_spec.rb", "shared-teardown"),
    }


MANY_WAYS = """
%w[minitest/autorun fileutils open3 pathname socket].each { |name| require name }
def path(name) "#{ENV['TMPDIR']}/leak-#{name}" end
JOBS = Queue.new
class T < Minitest::Test
  i_suck_and_my_tests_are_order_dependent!
  def setup = (make('setup') if name == 'test_ways')
  def teardown = (make('teardown') if name == 'test_ways')

  def test_first_starts_a_pool
    Thread.new { loop { JOBS.pop.call } }
  end

  def test_second_uses_it
    done = Queue.new
    JOBS << -> { done << Dir.mkdir(path('pooled')) }
    done.pop
  end

  def test_ways
    File.write(path('written'), '')
    File.open(path('opened'), mode: 'w') { |file| file << 1 }
    open(path('kernel'), 'a').close
    Pathname(path('pathname')).binwrite('')
    FileUtils.mkdir_p(path('deep/er'))
    FileUtils.cp(__FILE__, path('copied'))
    File.symlink('nowhere', path('linked'))
    UNIXServer.new(path('socket'))
    `mkdir #{path('quoted')}`
    Open3.capture2('mkdir', path('piped'))
    spawn('sleep', '600', %i[out err] => '/dev/null')
    fork { [$stdout, $stderr].each { _1.reopen('/dev/null') }; sleep 601 }
    require './library'
  end
end
"""


@rubies
def test_each_way_to_leak(user, ruby):
    user.write("a_test.rb", MAKE + MANY_WAYS)
    user.write("library.rb", "make('import')")
    found = blame(user, [ruby, "a_test.rb"])

    pooled = found.pop("pooled")
    assert (pooled["test"], places(pooled)[0]) == (None, place_of(user, "a_test.rb", "'pooled'"))
    assert {origin["test"] for origin in found.values()} == {"T#test_ways"}
    phases = {name: origin["phase"] for name, origin in found.items() if origin["phase"]}
    assert phases == {name: name for name in ("setup", "teardown", "import")}
    assert places(found.pop("import"))[1] == ("library.rb", 1)
    assert len(found) == 12
    for name, origin in found.items():
        word = "deep/er" if name == "deep" else f"'{name}'"
        assert place_of(user, "a_test.rb", word) in places(origin), name
    origins = [process["origin"] for process in user.report()["leaks"]["processes"]]
    assert sorted((origin["test"], places(origin)[0]) for origin in origins) == [
        ("T#test_ways", place_of(user, "a_test.rb", word)) for word in ("'600'", "601")
    ]


SELF_PORTRAIT = """
require 'timeout'
def failure
  yield
rescue StandardError => e
  [e.class, e.message, e.cause]
end
Warning[:experimental] = false
p ENV['RUBYOPT'], ENV['NSRUN_AGENT']&.delete('.'), Thread.list.size, $!
p failure { Dir.mkdir('/dev/null/x') }, failure { Dir.mkdir(7) }, failure { File.new }
p failure { Timeout.timeout(0.05) { loop { File.write('/dev/null', '') } } }.first
p system('exit 3'), $?.exitstatus, `echo $RUBYOPT`, IO.popen(['echo', 'a'], &:read)
p respond_to?(:system), Kernel.respond_to?(:system), File.open(__FILE__, chomp: true, &:gets)
ractor = Ractor.new { Thread.new { File.write('/dev/null', 'abc') }.value }
p ractor.respond_to?(:value) ? ractor.value : ractor.take
Dir.mkdir("#{ENV['TMPDIR']}/leak-own")
"""


@rubies
@pytest.mark.parametrize(
    "script",
    [
        "$RUBY -w portrait.rb",
        "RUBYOPT='--enable=frozen-string-literal -W1' $RUBY portrait.rb",
        pytest.param("touch Gemfile; $RUBY -rbundler/setup portrait.rb", marks=extended),
        "$RUBY --disable rubyopt portrait.rb",
    ],
    ids=["warnings", "options", "bundler", "disabled"],
)
def test_the_suite_sees_no_difference(user, ruby, script):
    user.write("portrait.rb", SELF_PORTRAIT)
    script = f"RUBY={ruby}; {script} 2>&1"

    bare = user.run("--leak-gate=off", sh=script, env={"NSRUN_AGENT": ""})
    result, report = user.run_reported("--blame", "--leak-gate=report", sh=script)
    assert (result.code, result.out) == (0, bare.out) and bare.code == 0
    (leak,) = report["leaks"]["files"]
    assert places(leak["origin"]) == [place_of(user, "portrait.rb", "leak-own")]


INTERRUPTED = """
trap('USR1') {}
parent = Process.pid
pest = fork { 200_000.times { Process.kill('USR1', parent); sleep 0.00002 } }
begin
  1500.times { |n| File.write("#{ENV['TMPDIR']}/f", ''); Dir.mkdir("#{ENV['TMPDIR']}/#{n}") }
  1500.times { |n| Dir.rmdir("#{ENV['TMPDIR']}/#{n}") }
  File.unlink("#{ENV['TMPDIR']}/f")
ensure
  Process.kill('KILL', pest)
  Process.wait(pest)
end
"""


def test_a_signal_fails_no_call(user):
    user.write("interrupted.rb", INTERRUPTED)
    result = user.run("--blame", cmd=["ruby", "interrupted.rb"])
    assert result.code == 0, result


# The long line puts the rest beyond the part of Ruby's line table that is laid out differently.
HANGS = f"""
def ready(name) = File.write(name, '')
def sleeps
  ready('sleeps')
  sleep 300 # at-sleeps
end
def deadlocks
  {"ENV['a'].to_s; " * 150}
  ready('deadlocks')
  Thread.new {{ sleep 300 }}.join # at-deadlocks
end
def spins
  {"ENV['a'].to_s; " * 20}
  ready('spins')
  nil while true # at-spins
end
"""
HOWS = "sleeps", "deadlocks", "spins"
VERSIONS = [str(TOOLS / f"ruby-{version}/bin/ruby") for version in ("3.2", "3.3", "3.4", "4.0")]


def innermost_places(hang, test):
    return {places(threads)[0] for threads in hang["threads"] if threads["test"] == test}


@pytest.mark.parametrize(
    "ruby", ["ruby", *(pytest.param(path, marks=extended) for path in VERSIONS)]
)
@pytest.mark.parametrize("blames", [False, True], ids=["plain", "blame"])
def test_parallel_tests_that_hang(user, ruby, blames):
    # A thread that spins keeps the others from running, so it lets them come to rest first.
    wait = "sleep 0.05 until %w[passes sleeps deadlocks].all? { File.exist?(_1) }; sleep 0.3"
    tests = "def test_sleeps = sleeps\ndef test_deadlocks = deadlocks\n"
    tests += f"def test_spins; {wait}; spins; end\n"
    head = "require 'minitest/autorun'\nclass T < Minitest::Test\nparallelize_me!\n"
    user.write("a_test.rb", f"{HANGS}{head}def test_passes = ready('passes')\n{tests}end\n")
    options = ["--blame"] * blames
    _, hang = hang_of(user, [ruby, "a_test.rb"], *HOWS, options=options, env={"MT_CPU": 4})

    true = {f"T#test_{how}": place_of(user, "a_test.rb", f"at-{how}") for how in HOWS}
    if blames:
        assert running(hang) == true
    else:
        assert set(running(hang)) == {"a_test.rb"}
        assert innermost_places(hang, "a_test.rb") == set(true.values())


@extended
@pytest.mark.parametrize("how", HOWS)
def test_an_example_that_hangs(user, how):
    user.write("a_spec.rb", f"{HANGS}RSpec.describe('all') {{ it('one') {{ {how} }} }}")
    _, hang = hang_of(user, ["rspec", "a_spec.rb"], how)
    assert running(hang) == {"a_spec.rb": place_of(user, "a_spec.rb", f"at-{how}")}


@extended
@pytest.mark.parametrize(
    "command, suite, phase",
    [
        ("rspec", "RSpec.describe('all') { before { sleeps }; it('one') {} }", "setup"),
        (
            "rspec",
            "RSpec.describe('all') { after(:all) { sleeps }; it('one') {} }",
            "shared-teardown",
        ),
        (
            "ruby",
            "require 'minitest/autorun'; describe('all') { after { sleeps }; it('one') {} }",
            "teardown",
        ),
        (
            "ruby",
            "require 'minitest/autorun'; class T < Minitest::Test; "
            "def setup = sleeps; def test_a = 1; end",
            "setup",
        ),
        (
            "ruby",
            "require 'test/unit'; class T < Test::Unit::TestCase; "
            "def setup = sleeps; def test_a = 1; end",
            "setup",
        ),
    ],
    ids=["rspec", "rspec-shared", "spec", "minitest", "test-unit"],
)
def test_a_hook_that_hangs(user, command, suite, phase):
    user.write("a.rb", HANGS + suite)
    _, hang = hang_of(user, [command, "a.rb"], "sleeps")
    (threads,) = hang["threads"]
    assert (threads["phase"], places(threads)[0]) == (phase, place_of(user, "a.rb", "at-sleeps"))
