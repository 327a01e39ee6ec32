nsrun-blame(7)

# NAME

nsrun-blame - how nsrun finds the test and the line behind a leak

# EXAMPLES

A test leaks through a helper, and a fixture that all tests share leaks too:

```
# test_shop.py
import tempfile, pytest

@pytest.fixture(scope="session")
def database():
    tempfile.mkdtemp(prefix="db-")

def save_upload():
    tempfile.mkdtemp(prefix="upload-")

def test_resize(database):
    save_upload()
```

```
$ nsrun --blame pytest -q
.                                                                        [100%]
1 passed in 0.04s
nsrun: scratch leak in suite 'pytest': 2 unregistered direct child(ren): db-z1qzyju2 upload-6ly0zk05
nsrun:   db-z1qzyju2: directory, 0 B
nsrun:     at test_shop.py:6 in database
nsrun:     made in a shared setup, before test_shop.py::test_resize
nsrun:   upload-6ly0zk05: directory, 0 B
nsrun:     at test_shop.py:9 in save_upload
nsrun:        test_shop.py:12 in test_resize
nsrun:     made in test_shop.py::test_resize
nsrun: to fix this, have the suite remove them
nsrun:   if they stay on purpose, pass --allow 'db-*' --allow 'upload-*'
nsrun: FAILED (status 65): 2 leaked files
```

A runner that nsrun does not know can name its tests itself:

```
# run-checks
cd "$TMPDIR"
for check in login logout; do
    NSRUN_TEST=$check touch $check.log
done
```

```
$ nsrun --blame bash run-checks
nsrun: scratch leak in suite 'bash': 2 unregistered direct child(ren): login.log logout.log
nsrun:   login.log: file, 0 B
nsrun:     made in login by pid 9208: touch login.log
nsrun:   logout.log: file, 0 B
nsrun:     made in logout by pid 9209: touch logout.log
nsrun: to fix this, have the suite remove them
nsrun:   if they stay on purpose, pass --allow login.log --allow logout.log
nsrun: FAILED (status 65): 2 leaked files
```

# DESCRIPTION

With *--blame*, a seccomp filter holds up each call of the suite that creates,
renames or removes a file, opens one for writing, binds a port or starts a
program. With *--private net* it also holds up each connect. nsrun reads which
test the caller is in and what its stack is, and then lets the call go on
unchanged. This page calls those the _watched_ calls. Static programs are seen
like any other, and gdb, strace and LeakSanitizer still work.

From that, nsrun reports:

- the test and the lines that made each leaked file or process;
- what the suite left or changed outside its scratch;
- who held a port that a failing suite wanted, and who filled a full scratch;
- with *--confine*, the writes that were denied;
- with *--private net*, the network calls that were blocked.

Where *--blame* cannot work, nsrun says why and runs the suite without it. That is
so inside another run with *--blame*, or under anything else that has a seccomp
listener, such as LXD or the mirrored networking of WSL2. It is also so under
gVisor, without libseccomp, and with a kernel.yama.ptrace_scope of 2 or 3.
*nsrun doctor* tells whether it works on a host.

# WHICH TEST A LEAK GETS

A wrong name is worse than none. So where nsrun cannot be sure, it gives only the
pid and the command. Otherwise the test is the first of these that exists:

. The test that the process has announced itself; see *NAMING TESTS YOURSELF*.
. The test that started this program, for as long as that test is running.
. The test that the calling thread is in; see *LANGUAGES*.
. The script or program that a runner started as a test; see *Scripts*.

A server or a pool that one test starts may go on to work for other tests. So what
it makes after that test has ended gets no test, unless the suite announces one.
What it makes while that test still runs has that test's name, even if a test that
runs in parallel asked for it. The server itself, if it is left running, is a leak of
the test that started it.

A leaked directory belongs to the test that made it, unless that test has nothing
left in it and another has. Of several such tests, the first by name is given. A
directory from an import or a shared fixture always belongs to that code, since it
would be left whatever the tests did.

If a leak was not made in the test's own body, the report gives its _phase_:

*setup*, *teardown*
	A fixture or hook that runs for this one test.

*shared-setup*, *shared-teardown*
	One that runs once for many tests.

*import*
	Code that runs when a module is loaded.

# WHICH LINES A LEAK GETS

The stack has up to eight frames of the project's own code, innermost first. For
what a child process made, it goes on with the call that started the child.

The project is the repository, or else the working directory. Dependencies beneath
it do not count. nsrun knows them by the names of their directories, such as
node_modules, site-packages, .venv, vendor, third_party and subprojects.

# LANGUAGES

Node.js and Ruby get a small agent. Every other language is read from the memory
of the process, and nothing is loaded into it. If nsrun does not know a version or
a build, one line says so, and the leaks of that program have no lines.

## Python

nsrun reads CPython 3.9 to 3.15. It cannot read an alpha or a beta, the
free-threaded 3.13, or a program that embeds Python.

[[ *runner*
:< *a test's name*
|  pytest
:  tests/test_shop.py::test_resize
|  unittest
:  test_shop.Upload.test_resize

A pytest fixture of wider scope than a function is shared, and is given with the
first or the last test that uses it. setUpClass and setUpModule are shared too,
and are given with no test.

A thread that a test starts has the test's name while that test runs, if the test
is on the main thread and the C library is glibc.

An asyncio task has a name if the test waits for that very task, or has the event
loop to itself, as with asyncio.run or by default in pytest-asyncio. In a loop that
tests share, any other task may be left from an earlier test, and has only its
lines.

## JavaScript and TypeScript

The agent works in Node.js 18 and later. Bun and Deno are not read. Under a runner
that is not listed here, a leak has its lines and no test.

[[ *runner*
:< *a test's name*
|  node:test, vitest
:  shop.test.js::upload > resizes
|  jest, mocha
:  shop.test.js::upload resizes
|  ava
:  shop.test.js::resizes

A hook such as beforeAll is shared, and is named by its file. A timer, a promise or
a worker has the name of the test that started it, for as long as that test runs.
If other tests run at the same time, the stack must lead to that test as well.

Code that was compiled, as TypeScript is, has the lines of its source if there is a
source map, or if the compiler kept the layout. Otherwise it has no lines, and
neither has a call from a native addon. A chain of callbacks shows only the frames
of its last step.

In a hang, nsrun needs *--blame* to name the running tests. Without it, it gives only
the test's file under *node --test*. There is a line only for a test that waits in
execSync or spawnSync, since V8 keeps no stack for a test that awaits.

## Go

nsrun reads Go 1.19 to 1.26, also in stripped binaries. It cannot read a
development version, or gccgo. A name looks like TestResize/large. Benchmarks,
examples and fuzz tests are named too. t.Cleanup is a teardown, TestMain is shared,
and init is an import.

A goroutine has the name of the test that started it while that test runs alone,
or if it is a function literal within that test. Before Go 1.21 only the second
case works, and it gives the top-level test.

## Ruby

The agent works in Ruby 3.0 and later. JRuby is not read.

[[ *runner*
:< *a test's name*
|  minitest, test-unit
:  UploadTest#test_resize
|  rspec
:  upload_spec.rb::Upload resizes

before(:all) and after(:all) are shared, and are named by their file. A thread has
the name of the test that started it, for as long as that test runs.

In a hang, nsrun reads the stacks of Ruby 3.1 to 4.0 and gives the test's file. With
*--blame* it gives the test's name too.

## The agents

The agents lie in the run root, and go with it. nsrun gives the suite a variable
*NSRUN_AGENT*, which holds only padding. When Node.js or Ruby starts, nsrun turns that
into *NODE_OPTIONS* or *RUBYOPT* for that one process, and the agent then restores
both. So a script's own value of those variables is not disturbed.

A process that is started without *NSRUN_AGENT* gets no agent. To opt out, start it
with that variable empty. If a tool filters the environment, have it pass the
variable through. Turborepo needs no such setting, because nsrun gives it a copy,
*TURBO_NSRUN_AGENT*, which it passes on.

In these cases a process gets no agent either, and nsrun says why:

- Node.js runs under its permission model, builds a snapshot, or takes *NODE_OPTIONS*
  from an env file; or Ruby is told to ignore *RUBYOPT*.
- That variable already has more than about 430 characters.
- The process cannot read the run root, or the path of the base has blanks, quotes or
  characters outside ASCII.

## Java

nsrun reads HotSpot 17 to 25, on x86-64. It makes no difference whether Maven,
Gradle or anything else starts it. Under JUnit 4 and 5, a name looks like
shop.UploadTest#resize. An inherited test has the name of the subclass, and JUnit 4
adds the number of a parameter, as in #resize[2].

@Before, @After, @BeforeEach and @AfterEach are the setup and teardown of a test,
and under JUnit 5 so are its constructor and extensions. The hooks for a whole
class are shared, and are named by the class. A static initialiser is an import.

A class is the project's own if the project has a source file of that name and
package. If several modules have one, the JVM's working directory decides, or else
the frame is left out.

These have lines and no name:

- work on another thread, or in a parallel stream;
- a test with a timeout, if JUnit 5 gives it a thread of its own, or if in JUnit 4
  its class has subclasses;
- everything under the generational ZGC of Java 21 and later.

In a hang, a thread that spins is shown at the line of its loop once the JVM has
compiled that loop. Until then it has only its test.

## Rust, C and C++

nsrun reads these on x86-64. It loads libdw from elfutils for that, which the static
binary has built in.

[[ *runner*
:< *a test's name*
|  cargo test
:  shop::tests::resize
|  nextest
:  _BINARY-ID_::_NAME_
|  GoogleTest
:  Upload.Resize, or Sizes/Upload.Fits/2
|  Check 0.13 and later
:  _SUITE_:_CASE_:_TEST_

Under GoogleTest, the fixture's constructor and destructor count as setup and
teardown. SetUpTestSuite and an Environment are shared, and have no name. Under
Check, an unchecked fixture is shared, and is named _SUITE_:_CASE_.

Names need the binary's symbols, and lines need its debug information. So build
with -g, or set CARGO_PROFILE_RELEASE_DEBUG=true for a release build under cargo.
nsrun does not read debug information that objcopy has moved to another file, or
paths that -ffile-prefix-map has made relative.

Any other program of the project's gets its lines too, whatever its runner.
Installed programs, such as those in /usr, are not read.

A thread that a test starts has lines and no name, except under nextest. So has a
test that Rust before 1.67 runs by itself in a release build. A doctest has
neither. With optimisation, a function that ends by calling another leaves no
frame, and functions with the same code may share one copy and its lines.

## Scripts

bats names its tests as _FILE_::_DESCRIPTION_, and its hooks for a whole file as
_FILE_. Under prove, yath, ctest, *meson test* and automake, the test is the script
or program of the project that the runner started, unless something in it gives a
closer name. If the command has several of the project's files, as with a wrapper,
the first that has one of the names below is the test.

Without such a runner, as under make, a shell or Perl script is a test if it has
one of these names:

```
test-*.sh  test_*.sh  *-test.sh  *_test.sh  *.test.sh
*.test  *.t  *.bats  t[0-9][0-9][0-9]*.sh
```

It is not a test if another test started it. Nor is one of the first row whose name
says that it runs or serves tests, as run-test.sh, test-lib.sh and test-helper.sh
do. Shell and Perl have no lines.

# NAMING TESTS YOURSELF

Any runner can announce its tests in one of the following ways. They do no harm
without nsrun, and they outrank what nsrun reads by itself.

*NSRUN_TEST*=_NAME_
	Set this variable when a test begins, and empty it when the test ends. It holds
	for the process and its children. A leaked process gets this name even without
	*--blame*.

*NSRUN_PARENT_TEST*=_NAME_
	This names the children of a test in the same way, but a timeout never takes it
	for the test that is running.

mkdir("/dev/null/nsrun-test/_NAME_")
	This call is a _mark_. It does what *NSRUN_TEST* does, for a runtime that cannot
	change its real environment. The call always fails, and nsrun only reads its
	path. An empty _NAME_ ends the test. Marks need *--blame*.

mkdir("/dev/null/nsrun-thread/_NAME_")
	This mark holds only for the calling thread and its children. Use it where tests
	run on several threads.

An announcement is not used in these cases:

- Tests on several threads have announced themselves for the whole process.
- A shell has changed the variable, and then makes a file itself with >. A shell
  updates the environment only for the commands that it starts.
- A stripped static program has changed the variable. It keeps the name that it
  started with.
- The test was announced by a mark, and its child was orphaned before the child's
  first watched call.

# LEAKS OUTSIDE THE SCRATCH

When the run is over, nsrun compares each path that the run touched with what was
there before. It only reports, and never changes, restores or removes such a path.
*--outside-gate enforce* makes all of these fail the run:

_new_
	The path exists and did not before. A new name for an old file is new, and so is
	a POSIX message queue.

_deleted_
	The path existed and does not now.

_modified_
	If git tracks the file, the run wrote it and it differs from git's index. For any
	other file, its type, size or modification time differs. A file with a filter
	attribute, as under Git LFS, is judged in the second way, because git could
	compare it only by running the filter.

It does not matter how a path got into its state, so a directory that was renamed,
swapped or copied back is judged by what is in it. A new or deleted directory
stands for all of its contents, unless it is new and on the way to an allowed path,
as _~/.config_ is. A file that was put back is no change. If git does not track it,
restore its time too, as *cp -p* and a rename do. If it has edits that are not in
git's index, move it aside and back, since any write to it then counts.

A retry fails again, because the file that the first run left is one that the
second run modifies. The exception is what the second run leaves alone: a directory
that it does not write to, a file that it copies with the same size and time, or
one that is already deleted.

## What does not count

- What *--allow* or a preset covers. A pattern also holds through a symbolic link
  before its first wildcard, if the link is older than the run. So ~/.cache may
  lead to another disk.
- What git ignores in the checkout, unless you pass *--no-presets*.
- A new or deleted directory that has only such paths in it.
- Devices, /proc, /sys, nsrun's own outputs, and the index that git status
  rewrites.
- Files that nsrun was given open, as in *nsrun make test >log*.
- What other processes do meanwhile, to paths that the run does not write.

## What nsrun cannot see

- What a daemon outside the run does on the suite's behalf.
- Paths that exist only in a mount namespace of the suite's own.
- The other names of a modified file, if it had several before the run.
- A change of mode, owner or extended attributes alone, or one that is made through
  a descriptor that was opened for reading.
- System V objects, which have no path. *--private ipc* finds those.

## How git is asked

nsrun asks git only if the run has left or written something in the checkout. A
submodule, or another repository within the checkout, is judged by its own rules
and index, unless the checkout ignores it as a whole.

A repository of dotfiles often ignores everything, which would hide every leak. So
if the nearest repository is your home directory or lies above it, nsrun disregards
a rule that ignores everything there or in the working directory.

nsrun runs the first git on your *PATH* that is not in the checkout and was not
changed during the run. That git gets your environment with *GIT_CONFIG_GLOBAL* and
its like, but not *GIT_DIR* or git's other variables. Each call has 10 seconds, and
uses no file system monitor, filter or network. Root runs the system's git with
root's settings alone. In another user's checkout, it runs that git as that user
and with no settings.

## When nsrun is in doubt

If nsrun may have missed something, it says why, and *blame.complete* in the report
is false. Under *--outside-gate enforce*, a suite that passed then exits 78, while
one that failed keeps its status. The scratch is searched all the same, so a file
there can lack only its test and line.

[[ *cause*
:< *remedy*
|  A process may not be traced, such as ssh-agent, gpg-agent, or another user's in a container.
:  Pass *--allow-process* _NAME_, or give nsrun CAP_SYS_PTRACE.
|  A process writes files through io_uring, or has a ring that nsrun cannot read.
:  Turn that off in the program, or pass *--allow-process* _NAME_.
|  The run used a directory that cannot be entered, or whose path is longer than 4,095 bytes.
:  *--allow* it, or have git ignore it.
|  git is missing, fails or hangs.
:  Mend the repository, or *--allow* the paths.
|  The run has 250,000 new or changed names at one time.
:  Run the suite in parts.
|  32 calls hang on a file system at once, the search stalls, or a process of nsrun's is killed.
:  Mend the file system, and run again.

A ring that serves only epoll, sockets or reading causes no doubt. Neither does a
directory that cannot be entered if it is itself a leak.

# PORT CLASHES

If the suite fails or times out, nsrun reports each TCP or UDP bind that met a port
which was taken. It gives the test and the line that wanted the port, and one of
these holders:

- a test of the run, with its line;
- a process outside the run, or only its user if the process has ended or belongs
  to someone else;
- a connection, which is usually a closed one of a server that did not set
  SO_REUSEADDR.

nsrun does not see the result of a call. It applies the kernel's rules to the
sockets that have the port, so it also lists a bind that the suite expected to
fail, as in a search for a free port. It misses two binds at the same instant, and
a TCP holder that does not listen, unless the run bound that by its number.

In a container without CAP_SYS_PTRACE, nsrun cannot read the options of a socket.
Only a listening TCP socket then counts as a holder, and a port that is shared
through SO_REUSEPORT is taken for a clash.

# BLOCKED NETWORK CALLS

With *--private net*, nsrun lists each connection to something that the run did not
start, once for each address and test. These fail no run, and are never debt.

A local port is the run's own if the run has it at any time. So a test may poll its
own server until that is up, or check that it has gone. Once the run has let the
kernel choose a port, any port from 32768 to 60999 on which the host has no
listener counts as its own too.

A call by host name fails at the lookup. It is listed with the address of the name
server, and the name is not known. nsrun does not see UDP to 127.0.0.1 or ::1, even
for a lookup. Nor does it see sendto without connect, or Unix sockets.

# DENIED WRITES

With *--confine*, nsrun lists each write that was denied, and the *--write* that
would allow it. It works this out from the policy. So a write is also listed if the
file's permissions would have stopped it anyway, or if the program did not mind.

# WHAT THE SUITE CAN NOTICE

*--blame* is off by default because it can change what a suite does.

## Interrupted calls

If a signal arrives before nsrun has received a watched call, the kernel interrupts
that call. It makes the call again by itself, unless the signal's handler lacks
SA_RESTART. In that case the call fails with EINTR, although a file call otherwise
hardly ever does. This happens more often on a busy host.

[[ *program*
:< *can a call fail?*
|  dash, BusyBox
:  Yes. They install such a handler for SIGCHLD, so any child that exits can cause it.
|  Perl, Python
:  Yes, once the program sets a signal handler. Python repeats open, but not os.mkdir or os.remove. After an interrupted connect, it fails at the first send.
|  Ruby
:  Seldom. It has such a handler, but nsrun's agent repeats the call. It cannot do so for exec, IO.copy_stream, Kernel#open with a block, or a C extension.
|  bash, zsh, Node.js, Go, make, gcc, git
:  No.

nsrun counts the interrupted calls. If a suite fails after there were some, and one
of its programs could be affected, nsrun says that *--blame* may be the cause. Gate
such a suite without *--blame*, and use *--private tmp,home* to cover /tmp and
*HOME*.

A kernel newer than Linux 7.3 is expected to have a seccomp flag that removes the
fault. nsrun uses that flag where it exists.

## Other effects

- Without CAP_SYS_ADMIN, the filter needs no_new_privs, so sudo and other setuid
  programs gain no rights. Root can avoid that with *--user*.
- Linux allows a process one seccomp listener, so the suite cannot have its own.
- An agent wraps the functions that make files and processes, and can show in a stack
  trace. Up to Node.js 22, it slows tests that use very many promises.
- *UV_USE_IO_URING* is 0 unless you have set it, since Node.js 20.3 to 20.11 would
  otherwise write files where nsrun cannot see.

# SEE ALSO

*nsrun*(1), *nsrun-report*(5), *nsrun-doctor*(1), *seccomp_unotify*(2)
