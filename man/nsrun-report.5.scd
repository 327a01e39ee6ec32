nsrun-report(5)

# NAME

nsrun-report - the JSON that nsrun writes

# EXAMPLES

This is the part of a report that describes one leaked directory:

```
# test_shop.py
import tempfile

def test_resize():
    tempfile.mkdtemp(prefix="upload-")
```

```
$ nsrun --blame --report report.json pytest >/dev/null 2>&1
$ python3 -m json.tool --indent 2 report.json
{
  "schema": 1,
  ...
  "exit_code": 65,
  "reason": "exit",
  ...
  "leaks": {
    "file_count": 1,
    "files": [
      {
        "name": "upload-rzhmhks4",
        "area": "tmpdir",
        "type": "directory",
        ...
        "origin": {
          "test": "test_shop.py::test_resize",
          "phase": null,
          "stack": [
            {
              "file": "test_shop.py",
              "line": 5,
              "function": "test_resize"
            }
          ],
          ...
```

# DESCRIPTION

*--report*, *--report-fd* and *--history* of *nsrun*(1) write one object on one
line of ASCII. Later releases may add keys, and keep those below. What was not
measured is null, never 0.

Bytes in a name or an argument that are not UTF-8 become U+FFFD. The key then has
a twin that ends in *\_hex*, with the true bytes: *name_hex*, *command_hex*.

# THE REPORT

*schema*
	1.

*id*, *suite*, *command*
	The six characters that identify the run, its label, and the payload's arguments.

*directory*, *repository*
	The working directory, and the nearest directory at or above it that has a
	_.git_; or null.

*started*
	The time in UTC, as 2026-01-02T03:04:05Z.

*exit_code*
	nsrun's exit status; 128 plus the number of a signal that it died by, and 137 if it was
	killed outright.

*reason*
	What ended the run: *exit*, *signal* (one killed the payload), *timeout*,
	*sentinel* (*--until*), *oom*, *interrupted*, *supervisor-died*,
	*authority-died*, *exec-failed* or *refused*.

	After timeout, oom, interrupted and the two deaths, the run was cut short.
	The suite had no chance to clean up, so *leaks* then only tells what was left.
	A runner that catches Ctrl-C and then fails is *interrupted* too.

*refusal*
	The cause and remedy of a refusal while arming, or null.

*payload*
	How the command ended: its *exit_code*, or the number of the *signal* that killed
	it. The other is null. Both are null if it never ran.

*containment*, *scratch*, *unit*
	The modes that the run got, and the name of its scope. Each may be null.

*fallbacks*
	What the run tried for and did not get, each as *wanted* and *why*. *wanted* is a
	containment, *tmpfs* or *landlock-abi-3*.

*arm*, *ack*
	While the run is set up, nsrun and then the authority each write a file into the
	run root. Each key has the *token* in its file, or is null if that was not written.

*cleanup_proven*
	Whether every process is dead, and the cgroup and run root are removed. A
	scope holds the process that writes the report, so it goes just after; should
	it not, nsrun says so and exits 78.

*problems*
	A sentence for each thing that makes a passing run exit 78.

*gates*
	*leak*, *process* and *outside* are each enforce, report or off. *areas* lists the
	places that were searched. *allow* and *allow_process* are the patterns that the
	run was given.

*blame*
	Null without *--blame*. *complete* is false if nsrun may have missed
	something, and *why* then gives the reason. Origins, leaks outside and changed
	files may be missing.

*unreadable_runtime*
	Null, or a sentence about the first runtime whose tests and lines could not be
	read, such as a version of Python that is too new. They are read under *--blame*,
	and at a timeout or a cancel.

*interrupted_calls*
	Null without *--blame*. Otherwise how many of the calls that it watches were
	interrupted by a signal. Most programs make such a call again, but some fail
	with EINTR. It is 0 on a kernel that always makes them again.

*leaks*
	*file_count*, *process_count* and *outside_count* count the leaks, and are null if
	that gate did not look. *files*, *processes* and *outside* list at most 100 each,
	in the forms that are described below. *outside* is null if its gate did not look.

	*file_groups* sorts all leaked files by pattern, and lists the 100 largest
	groups. Each has its *pattern*, its *count*, its *tests*, and the *name*,
	*area*, *type* and *origin* of one example. *ungrouped_count* is the number of
	files in none of them.

	*file_tests* counts all leaked files by the test that made them. It is a list
	with the largest *count* first, each with a *test* and a *phase* as an origin
	has them. The *test* is null for the leaks whose test is unknown. The *tests*
	of a group are such a list too. Where thousands of tests leaked, those with
	the fewest leaks are left out, and the counts then add up to less than the
	whole.

	A group's *sources* count its leaks more finely, as known debt does. Each has
	a *count*, a *test*, a *pid*, the *place* of the innermost frame as _FILE:LINE_,
	and *shared*, which is true for a shared fixture, a hook or an import. Its
	*site* is a number that is the same for the same code. Each of these may be
	null, and the *pid* is only an example unless there is a site or *shared*.

	*process_groups*, *process_ungrouped_count* and *process_tests* are the same
	for processes, and *outside_groups*, *outside_ungrouped_count* and
	*outside_tests* for leaks outside. The pattern of a process is a value for
	*--allow-process*, or null if it could not be named. Processes beyond the
	first 1,000 are only counted: they are in no group, and have no test.

	*changed_count*, *changed*, *changed_groups*, *changed_ungrouped_count* and
	*changed_tests* are the same for the paths outside that were there before the
	run, and that it modified or deleted. They belong to the outside gate.

*denied_count*, *denied*
	Null unless the run had *--confine* and *--blame*. Else the number of paths
	that it could not write, and the first 100: *path*, the *origin* of the first
	attempt, and *write*, the path to give to *--write*. *denied_groups*,
	*denied_ungrouped_count* and *denied_tests* are as for files, and a group's
	pattern is that path.

*blocked_count*, *blocked*
	Null unless the run had *--private net* and *--blame*. Else the number of
	connections to something that the run did not start, and the first 100. Each
	test counts once for each *address*, with the *origin* of its first attempt.
	*blocked_groups*, *blocked_ungrouped_count* and *blocked_tests* are as for
	files, and a group's pattern is the address.

*port_clash_count*, *port_clashes*
	Null unless the payload failed or timed out under *--blame*. Else the number of
	binds that met a port which was taken, and the first 100; see below. Each test
	counts once for each address.

*full_scratch*
	Null unless the payload failed and left an area full; see below.

*debt*
	Null unless the run had known debt. The leaks that the debt covers are not
	counted in *leaks*, but here. For each kind of which there were any, *known* has
	the same keys for the count, the groups and the ungrouped. These groups go by
	the pattern of the debt, and up to 1,000 are listed.

	*paths* has each *pattern* of debt outside the scratch. Its *hidden* is true
	if the run might not have shown that leak, because a path that the suite
	creates was there already, or one that it changes was missing. *cpus* is the
	number of workers that debt allows for where leaks have no origin.

*allowed*, *allowed_processes*
	Each *pattern* that covered a path, or a process, with its *count*. *allowed*
	includes the prefixes and the presets.

*usage*
	What all processes of the run used, daemons included: *wall_s*, *cpu_s*, *memory_peak_bytes*,
	*pids_peak* and *oom_kills*. The last three need a cgroup with controllers;
	the peaks also need Linux 5.19 and 6.1. Memory includes tmpfs files and the
	page cache.

*timeout_tree*
	Null, or the first 100 processes at the timeout, each before its children:
	*pid*, *command*, *name*, *listens* and *origin* as for a leaked process, *depth*, *state*
	(a letter of *proc*(5)) and *waits_in* (a kernel function, or null).

*timeout_test*
	The test that was running at the timeout. It is null if there was none, or
	several, or if that cannot be told.

*hang*
	What the suite was doing at a timeout or a cancel, or null; see below.

*kept*, *kept_private*
	The directories that *--keep* made for the scratch and for the private areas,
	or null.

## A leaked file

*name*
	The name within its area. It has slashes if it lies in a directory that also leads to
	something allowed, or to a path of nsrun's own.

*area*
	*tmpdir* is the scratch, and *root* is the run root around it. *beneath-mount* is
	for a file that a process outside the run wrote to the path of the scratch. The
	private areas are *tmp*, *var-tmp*, *shm*, *mqueue*, *sysv* and *home*.

*type*
	*file*, *directory*, *symlink*, *fifo*, *socket*, *device*, *shared-memory*,
	*semaphore-set*, *message-queue* or *unknown*.

*bytes*
	For a directory, the sum of all in it, with a hard-linked file counted once.
	Sizing stops after 20,000 entries in a run, and gives null from there on.

*holds*
	Up to five names in a directory, sorted. Null for anything else, and for a
	directory that cannot be read.

*origin*
	Who made it.

*created_s*
	Seconds since the run began. Null where the file system keeps no birth time,
	as a tmpfs before Linux 5.18.

*left_by_kill*
	True if a process had it open or mapped when nsrun sent KILL, and so had no
	chance to remove it. False if nsrun sent no KILL. Null otherwise. It is a
	leak either way.

## A leaked process

*pid*, *command*
	The command is a list of arguments, cut at 511 bytes in all.

*parent*
	The pid of its parent. If that is a leaked process too, the two are one entry
	in the text of the report.

*name*
	The kernel's name for the process, of up to 15 bytes, or null.

*listens*
	The addresses that it listened on, as many as fit into 256 bytes:
	_127.0.0.1:5432_, _[::]:80_, _0.0.0.0:53/udp_, or the path of a Unix socket.

*ended_by*
	*TERM*, *KILL*, or null if it outlived both.

*origin*
	Who started it. Without *--blame*, at most the test is known.

## A leak outside

*path*, *name*
	The absolute path; and the same as a pattern would have it, from _~/_ or _./_
	where that is shorter.

*type*, *bytes*, *holds*, *origin*
	As for a leaked file.

## A changed file

*path*, *name*
	As for a leak outside.

*how*
	*modified* or *deleted*. A deleted directory stands for all that was in it.

*type*, *origin*
	What is there now, or what was deleted; and who changed it.

## A hang

*after_last_test*
	True if no test was running and the runner was waiting to exit.

*threads*
	The threads that were at work, those in a test first. Threads that are alike
	are one entry, which has their *count*, and the *pid* and the thread's *name*
	of the first. *test*, *phase* and *stack* are as in an origin. *holds_exit* is
	true if these threads are what kept the program from exiting.

*processes*
	The process tree, in the form of *timeout_tree*.

## A port clash

*address*, *port*, *origin*
	What the bind asked for, spelt as in *listens*; its port as a number; and who
	made the call.

*holder*
	The socket that was in its way: its *address*, a *kind*, a *uid* and an *origin*.

	For the kind *run*, the origin is that of the bind which took the port. For
	*outside*, it has the pid and the command of a process outside the run. *unseen*
	is a process that had ended by the end of the run, or that nsrun may not look
	at. Only these last two have a *uid*. *connection* is a TCP connection that is
	open, or that lingers after it was closed. Its origin is that of the run's last
	bind to the port, or null.

## A full scratch

*area*, *lacks*
	The area, as for a leaked file; and *space* or *inodes*.

*bytes*, *inodes*
	What all the files in the area take. A hole in a file takes nothing.

*largest*
	The files and directories that each take more than a twentieth of that, the
	largest first. Each has a *name*, a *type*, *bytes* and *inodes*. A directory
	counts without those of its entries that are listed themselves, and _._ is the
	area's own. Its *example* is one of the files that count, and the *origin* is
	then that file's. Patterns and presets hide nothing here.

## An origin

Null if nothing is known. Else *test*, the name of the test that was running, and
the *pid* and *command* of the process that did it. Each may be null.

*phase*
	Null in the test's own body. Otherwise it is *setup*, *teardown*, *shared-setup*,
	*shared-teardown* or *import*; see *nsrun-blame*(7).

*stack*
	The frames of the project's own code, innermost first, or null. Each has a
	*file*, from the root of the repository, a *line*, and a *function*, which
	may be null.

# PS AND GC

With *--json* both print *schema*, 1, and *runs*, a list.

For *ps*, a run has *id*, *suite*, *state* (live, dead or doubtful), *pid*,
*started*, *containment*, *scratch*, *unit* and *root*. The *pid* is that of the
nsrun that its caller started, and null unless the run is live.

For *gc*, it has *id*, *suite*, *result* (removed, unproven, would-remove, live
or doubtful), *killed*, *root* and *detail*. *killed* counts the processes that
*gc* ended, and is null if it could not or did not try.

# SEE ALSO

*nsrun*(1), *nsrun-review*(1), *nsrun.conf*(5), *nsrun-blame*(7)
