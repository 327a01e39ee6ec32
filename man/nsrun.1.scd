nsrun(1)

# NAME

nsrun - run a test suite so that no process or temporary file outlives it

# SYNOPSIS

*nsrun* [_OPTION_...] [*--*] _COMMAND_ [_ARG_...]

*nsrun* *doctor*|*ps*|*stop*|*gc*|*review*|*allow*|*decline*|*completions*|*help* ...

# EXAMPLES

Run a command that leaves a file in *TMPDIR*:

```
$ nsrun sh -c 'echo data >$TMPDIR/dump.sql'
nsrun: scratch leak in suite 'sh': 1 unregistered direct child(ren): dump.sql
nsrun:   dump.sql: file, 5 B, made 30 ms into the run
nsrun: to fix this, have the suite remove it
nsrun:   --blame would name the test and the line of each leak
nsrun:   if it stays on purpose, pass --allow dump.sql
nsrun: FAILED (status 65): 1 leaked file
```

Find the test and the line behind each leak:

```
nsrun --blame pytest
```

In CI, also fail for a leaked process, explain a hang, and keep the evidence:

```
exec nsrun --process-gate enforce --timeout 20m \\
    --junit nsrun.xml --keep kept make check
```

Catch a suite that ignores *TMPDIR*, and writes to /tmp or *HOME*:

```
nsrun --private tmp,home make check
```

Accept what a suite leaks today, so that only a new leak fails it:

```
nsrun --history runs.jsonl npm test
nsrun allow --all runs.jsonl
```

# DESCRIPTION

nsrun runs _COMMAND_ with a private, empty *TMPDIR*. When the command ends, nsrun
names every file that it left there and every process that it left running, and
removes both. A passing suite that left a file fails with status 65. A clean run
prints nothing, and exits with the command's status.

The first word that is not an option starts the command. You need *--* only before
a command that has the name of one of nsrun's own, or a = in its name.

This page and nsrun's messages use a few words of their own:

_payload_
	The command, and every process that it starts.

_scratch_
	The payload's *TMPDIR*. It is a tmpfs that only the run can see, or else a plain
	directory. It lies in the _run root_, a directory named nsrun.XXXXXX, which in
	turn lies in the _base_.

_leak_
	A file or process that the payload leaves behind.

_gate_
	The setting that says whether one kind of leak fails the run, is only reported,
	or is ignored.

_teardown_
	The cleanup at the end. nsrun sends TERM and then KILL to the processes that are
	left, looks for leaked files, and removes them.

_authority_
	A second nsrun process that does the teardown, so that it happens even if nsrun
	gets SIGKILL. The payload starts only after the authority has checked the run and
	taken charge of it. That step is called _arming_.

_refusal_
	When nsrun cannot give what you asked for, it says why and exits 70 without
	starting the payload.

On a host without systemd, cgroups or namespaces, nsrun uses what there is, and
still finds and removes every leak. *nsrun doctor* says what a host has.

# OPTIONS

Every option of a run except *--suite* can be given in three ways: as a flag such
as *--timeout 20m*, as the variable *NSRUN_TIMEOUT=20m*, or as *timeout = 20m* in a
config file; see *nsrun.conf*(5). A flag beats a variable, and a variable beats a
file. The values of a repeatable option add up, and its variable holds one value.
An empty variable counts as unset, and a misspelt one gets a warning.

An option without a value is a switch. It also takes yes, true, on or 1, and no,
false, off or 0. On the command line the words need a =, as in *--isolate=no*.
These words, and choices such as enforce, may be in any letter case.

A _DUR_ is a duration, such as 90, 90s, 500ms, 1.5m, 2m30s, 2 hours or 1d. An option
that ends in *-ms* takes milliseconds, or a _DUR_ with a unit. A _SIZE_ is written
as 512M, 512m, 2GiB or 2GB, and all of these count in powers of 1024.

## The run

*--suite* _LABEL_
	The suite's name in messages, reports and the config file, such as test:e2e or
	packages/api. It has 1 to 64 characters from A-Za-z0-9.\_-:/@+. The default is
	the name of the command, with an underscore for each other character.

*--scratch* auto|tmpfs|dir
	*tmpfs* is a file system in memory that only the run can see. For anyone but
	root it needs a user namespace, in which sudo and some other things do not work;
	see *WHAT A SUITE CAN TELL*. *dir* is a plain directory in the base.

	*auto*, the default, takes *tmpfs* unless the host denies it or a user namespace
	would do harm. So it takes *dir* if the caller has capabilities, if the command
	is a setuid program such as sudo, and for Nx. It also takes *dir* if the checkout
	is shared through one of the caller's supplementary groups, or through an access
	list that names other users. To find that out, nsrun looks at the working
	directory, the repository's root, and up to 256 entries of each.

	In the user namespace the caller keeps its own ids. If the caller has subordinate
	ids (*subuid*(5)) and *newuidmap*(1) works, those stand in for all other ids.

*--base* _DIR_
	The directory in which the run root is made. The default is *TMPDIR*, or else
	/tmp. A symbolic link is refused here, though one in *TMPDIR* is resolved. Choose
	a local file system, and a short path, since the path of a socket can have only
	107 bytes.

*--containment* auto|scope|cgroup|subreaper
	How nsrun keeps track of the payload's processes.

	*scope* is a transient unit of the user's systemd manager, or for root of the
	system's. Its name is nsrun-_LABEL_-_ID_.scope, with an underscore for each / @
	or + of the label. *cgroup* is a child of the caller's own cgroup. *subreaper*
	needs no cgroup: nsrun becomes the parent of all orphans, and kills until none is
	left.

	*auto*, the default, takes the first of these that can give all that you asked
	for. But it tries *cgroup* first if the run is nested or the caller's unit is
	delegated, and it tries *scope* last if that unit has limits; see *SYSTEMD*. If
	you name a mode, nsrun never falls back to another.

*--settle-ms* _N_
	How long leftover processes may take to exit by themselves before they count as
	leaks. The default is 250.

*--drain-ms* _N_
	How long nsrun waits between TERM and KILL. The default is 5000.

*--arm-timeout-ms* _N_
	How long arming may take, including the lookup of *--user*. The default is 15000.

*--gate-timeout-ms* _N_
	How long the payload's first process waits for the authority to release it. This
	has nothing to do with the gates for leaks. The default is 300000.

*--inherit-stdin* yes|no
	With *no*, the payload's stdin is /dev/null.

*--user* _NAME_[:_GROUP_]
	Set up the run with root's rights, and so with no user namespace, and then run
	the payload as that user. Each part is a name or a number. The payload has that
	user's groups, *HOME*, *USER* and *LOGNAME*, and no capabilities. sudo and setuid
	programs work in it. Only root may name another user.

	sudo resets *PATH* and drops nsrun's variables, so start it as
	*sudo -E env "PATH=$PATH" nsrun --user "$USER" pytest*. Even then sudo removes
	a few, such as *PYTHONPATH* and *LD_LIBRARY_PATH*; add those beside *PATH*.

	Outputs are opened with that user's rights, and belong to that user. git,
	Xvfb and *--on-timeout* run as that user. The base must be one that the user
	can reach, with no symbolic link on the way. *nsrun.conf*(5) says which
	settings root then takes from a config file.

*--tmp-mode* _MODE_
	The permissions of the scratch, in octal. The default is 700, but 1777 for
	root's tmpfs, which no outsider sees. Give *--tmp-mode 1777* with a *dir* if
	the suite runs parts of itself as other users.

*--allow-nested*
	Run inside another run of nsrun, which is otherwise an error. nsrun recognises
	that case by the variable *NSRUN_TOKEN*. The inner run ends with the outer one. It
	never takes a scope, and it ignores a base that is not given as a flag. If the
	outer run is in a scope, the inner one can have *--cpus* only if the outer has.

*--config* _FILE_, *--no-config*
	Read this file in place of the repository's .nsrun.conf, or read neither.

*--defaults* _FILE_
	Also read this config file, which the repository's overrides. Use it to give many
	repositories one policy.

*-h*, *--help*, *-V*, *--version*
	*-h* prints the common options, *--help* prints all of them, and the last two
	print the version.

## Leaks

Every entry at the top of the scratch is a leak, whatever its name or type, unless
a pattern allows it. So is anything that the payload puts into the run root.
*THE REPORT* describes what nsrun prints about them.

A run is _cut short_ by a timeout, Ctrl-C, a signal to nsrun, or a kill for lack of
memory. The suite then had no chance to clean up, so what it left is shown but is
no leak.

*--leak-gate* enforce|report|off
	Whether a leaked file fails the run, is only reported, or is not looked for.
	The default is *enforce*.

*--process-gate* enforce|report|off
	The same for a leaked process, which is ended in any case. The default is
	*report*.

	A leftover process that reads a pipe or FIFO of the suite's may be a filter that
	is finishing the output, as tee is after *exec > >(tee log)*. It gets *--drain-ms*
	and one second more to exit, and is no leak if it does. If nsrun has to end it,
	nsrun says that output may be missing. The time that it waits for a slow reader
	does not count, unless it has written far more than it had left to read. Neither
	does the time that it waits for a CPU, up to ten times its budget. Node.js makes
	its pipes of sockets, so a socket as stdin counts too, unless the process's
	stdout is another socket of the suite's.

*--blame*
	Name the test and the lines that made each leak. Also list what the run left or
	changed outside its scratch, and explain a port that was taken. *nsrun-blame*(7)
	describes all that it finds, and how a suite can notice it.

*--outside-gate* enforce|report|off
	The gate for what *--blame* finds outside the scratch. The default is *report*.
	*enforce* implies *--blame*, and is a refusal where that cannot work. If nsrun may
	have missed something, *enforce* makes a passing run exit 78.

*--allow* _GLOB_
	Files that are no leak. Give a name such as 'upload-\*', a path in the scratch
	such as cache/v1, or a path that starts with /, ~/ or ./. An allowed file in the
	scratch is still removed. *nsrun.conf*(5) has the rules for patterns. Repeatable.

*--allow-process* _GLOB_
	Processes that are no leak. Give a name such as gpg-agent, or a command line such
	as '\*/mock-server \*'. They are still ended. If *--blame* cannot follow such a
	process, that is no cause for doubt. Repeatable.

*--registered-prefixes* _A_,_B_
	Names that start with one of these are no leak. An empty item matches nothing.
	The list replaces the built-in prefix, lisa-.

*--no-presets*
	Drop the _presets_, which are the built-in patterns and variables that
	*TOOLCHAINS* describes, and the prefix lisa-. What git ignores is then a leak too.

## Limits

If the host cannot enforce a limit, nsrun refuses to run. If the suite runs into a
limit, one line says so and names the option.

*--timeout* _DUR_
	After this time, say what the suite is doing, tear it down, and exit 124; see
	*HANGS*. The time that it is suspended by Ctrl-Z does not count. 0 means no limit.

*--timeout-signal* _SIG_
	The first signal at a timeout, by name or number. The default is TERM. KILL still
	follows after *--drain-ms*.

*--on-timeout* _COMMAND_, *--on-timeout-ms* _N_
	At a timeout, run _COMMAND_ before any signal is sent. It runs with *sh -c* in the
	caller's directory, and its output goes to stderr. *NSRUN_PAYLOAD_PID* holds the
	pid of the suite's command.

	It may take _N_ milliseconds, 10000 by default, and a signal to nsrun ends it
	sooner. It is torn down with the run, and the status stays 124.

*--memory* _SIZE_
	The memory of the payload, including its files in a tmpfs and its display. Swap
	does not extend it. If the payload goes over it, the whole payload is killed.

*--pids* _N_
	The number of processes and threads.

*--cpus* _N_
	The CPU time, in cores. It may be as low as 0.01.

*--tmp-size* _SIZE_, *--tmp-inodes* _N_
	The size of the tmpfs, and the number of files in it. Each private area gets
	these limits for itself. The kernel's default size is half the memory.

	If a suite fails and leaves its scratch full or nearly so, nsrun lists the entries
	that each take more than a twentieth of it, even those that are allowed. With
	*--blame*, each has its test and line.

*--rlimit* _NAME_=_VALUE_
	Set a limit of *setrlimit*(2). _NAME_ is as, core, cpu, data, fsize, locks,
	memlock, msgqueue, nice, nofile, nproc, rtprio, rttime, sigpending or stack.
	_VALUE_ is a number, a _SIZE_ or _DUR_ where that fits, *unlimited*, or
	_SOFT_:_HARD_. Repeatable.

*--slice* _NAME_
	Put the scope into this slice.

*--property* _K_=_V_
	Give the scope a setting, with any value that *systemd-run*(1) takes. Repeatable.
	These settings cover the authority too. nsrun reads each limit back from the
	kernel, and refuses to run if one is not in force.

	_K_ is one of MemoryMin, MemoryLow, MemoryHigh, MemoryMax, MemorySwapMax,
	MemoryZSwapMax, TasksMax, CPUWeight, CPUQuota, CPUQuotaPeriodSec, AllowedCPUs,
	AllowedMemoryNodes, IOWeight, IOReadBandwidthMax, IOWriteBandwidthMax,
	IOReadIOPSMax, IOWriteIOPSMax, CPUAccounting, MemoryAccounting, TasksAccounting,
	IOAccounting, IPAccounting, RuntimeMaxSec, TimeoutStopSec and Description.

## Outputs

An output named - is stdout. nsrun makes missing parent directories, and refuses to
run if it cannot open an output. The payload does not inherit the variables that
name outputs, nor those of *--until* and *--pin-sha256*.

*--report* _FILE_, *--report-fd* _N_
	Write the report as one JSON object; see *nsrun-report*(5). It is written even
	after a refusal or after nsrun was killed, but not after bad usage.

	If _FILE_ is a FIFO, a device, /dev/stdout, or a link to a FIFO or device,
	nsrun writes to it. Any other _FILE_ is replaced whole, and a link there is
	not followed. An old file is removed at the start, so that it cannot pass for
	this run's.

*--history* _FILE_
	Append the report to this file as one line, for *nsrun-review*(1). Parallel runs
	may share the file.

*--junit* _FILE_
	Write JUnit XML. The case *verdict* fails whenever the run does. There is also a
	case for each gate, and one for each test that leaked, with its file and line. A
	test's case fails if its gate is enforced. Otherwise it is marked as skipped,
	since GitLab shows no text for a case that passed.

*--keep* _DIR_
	After a failure or a leak, copy the scratch to _DIR_/nsrun-_ID_, and what the
	private areas hold to _DIR_/nsrun-_ID_.private. Links, hard ones too, are
	copied as links, and lead to the same files in the copy. A symbolic link that
	would lead out of the copy becomes a file that holds its target as text.
	FIFOs, sockets and devices are left out.

	If a suite fails without this option and has files in the scratch, one line says
	that *--keep* would have saved them. The caches of tools do not count for that.

*--trace* _FILE_ (L)
	Append a line for each step of arming and teardown, in the form
	_EPOCH_ _ROLE_ _EVENT_ [_k_=_v_...]. The events
	are arm-begin, group-reported, arm-written, ack, arm-acked, gate-open,
	payload-exec, payload-exit, reap-begin and reap-end. A refusal gives
	arm-refused. If the file stalls for all of *--arm-timeout-ms* before the payload
	starts, nsrun refuses to run.

*--verbose*
	Say where each setting came from, which modes were chosen and why, and how much
	time and memory the run used. Show up to 100 causes of each kind of leak, with
	all their frames and tests, and name the first 100 leaks.

## Isolation

All of this is off unless asked for, because each part breaks some real suite.
It contains accidents. It is no boundary against hostile code.

*--private* _LIST_
	Give the run more places of its own, which are called _private areas_. Like the
	scratch, they start empty, are under the leak gate, and are removed at the end.
	Repeatable. _LIST_ has any of these, with commas between:

	*tmp*
		/tmp and /var/tmp.

	*shm*
		/dev/shm.

	*ipc*
		System V objects and message queues. A leaked object is named by its key, as
		in sysv-shm-0000abcd.

	*pid*
		Process ids, with an init and its own /proc. No process then survives even
		if all of nsrun is killed at once.

	*net*
		A network with the loopback interface alone. The host's own name resolves
		and can be reached in it, and the host's rules for ICMP sockets and low
		ports apply. With *--blame*, the connections that it blocks are listed.

	*home*
		*HOME* and the XDG directories beneath it. This needs no namespace, and so
		works in any container. A toolchain in the real home stays on *PATH*, but
		may need its variables: for Rust, add *--env RUSTUP_HOME=$HOME/.rustup*
		and *--env CARGO_HOME=$HOME/.cargo*. The JVM and ssh take their home from
		the user database, and so still use the real one; give Java
		*-Duser.home=$HOME* from within the run.

*--isolate*
	The same as *--private tmp,shm,ipc,pid*.

*--bind* _PATH_
	Keep a path visible that a private area would hide. Repeatable.

	Some paths stay visible without this option: the working directory, the
	command, the paths of the options below, and what *SSH_AUTH_SOCK*, *DISPLAY*,
	*XAUTHORITY* and *MAKEFLAGS* name. None of them can be a private area itself.
	Only the command's own file stays, so bind the rest of an installation such as
	a virtualenv.

*--confine*
	Use Landlock to restrict where the payload can write and read.

	It can write beneath the working directory, unless that is /, and in the scratch,
	the runtime directory and the private areas. It can also write to terminals and to
	/dev/null, zero, full, random and urandom.

	It can read all those, the command, and git's per-user settings. It can also read
	/usr, /bin, /sbin, /lib\*, /etc, /opt, /proc, /sys, /snap, /nix/store, /gnu/store
	and /var/cache/fontconfig.

	A toolchain in *HOME* needs *--read*. For Rust, that is
	*--read ~/.cargo --read ~/.rustup*. POSIX semaphores need *--private shm*. Without
	CAP_SYS_ADMIN, setuid programs gain no rights in a confined run.

	Landlock cannot take a right away beneath a path that has it, so a base
	beneath the working directory is not protected. It does not stop chmod,
	chown, touch, writing to an inherited descriptor or connecting to a socket.
	Before Linux 6.2 it cannot stop *truncate*(2), and before 5.19 it fails every
	rename between directories; nsrun says so on each such run.

*--write* _PATH_, *--read* _PATH_, *--socket-root* _DIR_
	Each implies *--confine*, and lets the payload write, read, or bind Unix sockets
	beneath one more path. *--socket-root* does not even allow removing a socket.
	Repeatable.

*--never-write* _PATH_
	Make this path and all beneath it read-only, even inside a writable path. The
	run's own areas stay writable, and if _PATH_ is / then so does /proc. The payload
	cannot replace a symbolic link on the way to it. Repeatable. A confined run that
	has a mount namespace protects its config files in this way by itself.

	It does not stop a write through a hard link elsewhere or an inherited
	descriptor, or to a file that something outside the run has replaced since.
	Nor does it stop the renaming of a writable parent, or a new config file
	further down. What the host mounts beneath it later is not seen.

*--clear-env*
	Hand on only *PATH*, *HOME*, *USER*, *LOGNAME*, *TERM*, *TZ*, the locale, and
	the variables that nsrun sets.

*--keep-env* _NAME_, *--env* _K_=_V_
	Hand on one more variable, or set one. Repeatable. nsrun never prints or stores
	the value. With *--private tmp*, *--env TMPDIR=/tmp* gives a path that is the same
	in every run, and the gate still covers it.

*--runtime-dir*
	Give the run a private *XDG_RUNTIME_DIR*. What is left in it is no leak.

*--display* none|auto|xvfb
	Start an Xvfb for the run. *auto* does so only if neither *DISPLAY* nor
	*WAYLAND_DISPLAY* is set. The server admits only the payload's user, and is no
	leak. If it dies, nsrun prints the end of its log and exits 70.

	This implies *--runtime-dir* if the caller has no runtime directory, or if Wayland
	clients would find the desktop in the caller's.

*--until* _TEXT_
	Tear the run down and pass as soon as _TEXT_ appears on stdout or stderr. The leak
	gate still applies. If the payload exits 0 without printing it, the run fails with
	1. If the payload fails before the text appears, its status stands, even if a
	leftover process prints the text later.

*--pin-sha256* _HEX_
	Copy the command to sealed memory, check the copy's hash, and execute it. A
	script sees itself as /dev/fd/_N_, needs its #! line, and does not pin its
	interpreter. A program that finds its files by its own path, as java does,
	cannot be pinned.

# COMMANDS

*ps*, *stop*, *gc*, *review*, *allow* and *decline* take *--config* and *--defaults*,
and read the variables and the section *[defaults]* as a run does. They read a
suite's own section only with *--suite*. So if such a section sets a base, give
that to *gc* with *--base*.

*doctor* [*--verbose*] [*--json*] [*--strict*] [_OPTION_...]
	Say what works on this host, what does not, and what would mend it; see
	*nsrun-doctor*(1).

*ps* [*--json*] [*--suite* _LABEL_] [*--base* _DIR_]
	List your runs in the base. A run is *live* while one of its nsrun processes
	exists, and *dead* after that. It is *doubtful* if the files that mark its run
	root are missing or damaged.

*stop* [*--base* _DIR_] _ID_... | *--suite* _LABEL_
	End live runs as TERM would, and wait for that. Exits 1 if one was not found
	or could not be ended.

*gc* [*--dry-run*] [*--json*] [*--base* _DIR_] [*--drain-ms* _N_]
	Finish the teardown of your runs whose nsrun processes were all killed at
	once. It kills only in a cgroup that was made for that root, and leaves
	alone a run that is live, doubtful or someone else's. It exits 78 if it cannot
	prove that a run's processes are gone, as for a run that had no cgroup.

*review* [*--json*|*--markdown*] [*--verbose*] [*--check*] [_HISTORY_...]
	Show what leaks in the runs that *--history* has collected. *nsrun-review*(1)
	describes this command and the next three.

*allow* *--all*|*--prune* [*--reason* _TEXT_] [*--dry-run*] [_HISTORY_...]
	Record today's leaks in the config file as known debt, or lower that debt.

*allow* *--suite* _LABEL_ [*--process*] [*--reason* _TEXT_] _GLOB_
	Allow a pattern in the config file.

*decline* *--suite* _LABEL_ [*--process*] [*--reason* _TEXT_] _GLOB_
	Record that a leak is a bug which must not become debt.

*completions* bash|zsh|fish
	Print that shell's completion script. Packages install them; with a single
	file, use *source <(nsrun completions bash)*, the same for zsh, or
	*nsrun completions fish | source*.

*help* [_COMMAND_]
	List the options of a run, or of that command.

# THE REPORT

nsrun writes its messages to stderr. A report of leaked files starts with a line of
the following form, which programs may match. The names are sorted by byte, and cut
after twenty.

```
nsrun: scratch leak in suite 'unit': 2 unregistered direct child(ren): a b
```

An entry follows for each _cause_, the largest first. A cause is all the leaks that
one line of the project's code made, or else all that one pattern matches. The entry
gives their number and size and an example, and with *--blame* the stack and the
tests. A place is written as _FILE_:_LINE_, from the working directory.

A leaked server is one entry, with the tree of its processes and the addresses that
they listen on. Each of those processes still counts as a leak, and has to be
allowed by itself.

The report is cut to fit one screen, and *--verbose* shows the rest. Its last line
is the verdict, which says what was found and whether that fails the run. At a
terminal the report starts after an empty line. It has colour there, unless
*NO_COLOR* is set or *TERM* is dumb.

With *GITHUB_ACTIONS=true*, nsrun also writes annotations to stderr: for leaks,
timeouts, a lack of memory, a port that was taken and a full scratch. A cause is
annotated at its line, as far as GitHub's ten errors and ten warnings for a step
allow. If *GITHUB_STEP_SUMMARY* names a file, nsrun adds a table of the leaks or of
the hung tests to it. A failure to write that file does not change the status.

# TOOLCHAINS

Test runners, build tools and browsers leave some files on purpose, such as
pytest-of-\* in the scratch, and \_\_pycache\_\_, ~/.npm or ~/.cargo/registry
outside it. Built-in patterns cover those for every suite. They follow the
variables that move a cache, such as *CARGO_HOME*, *UV_CACHE_DIR*,
*npm_config_cache* and *XDG_CACHE_HOME*. They do not cover the settings and
credentials beside a cache, such as ~/.m2/settings.xml.

Some tools would also run tests, or make temporary files, outside the run. nsrun
recognises them by the command, also behind *sh -c*, *env*, *npx* and their like,
or by a project file in the working directory or the repository's root. It then
sets these variables:

[[ *command*
:< *project file*
:< *variable*
|  java, mvn, mvnw, ant, sbt, gradle, gradlew
:  pom.xml, build.xml, build.sbt, or one of Gradle's
:  *JAVA_TOOL_OPTIONS* makes the scratch the JVM's temporary directory.
|  gradle, gradlew
:  build.gradle, settings.gradle, or either with .kts
:  *GRADLE_OPTS* keeps the build out of any daemon from before, and makes no task count as up to date (\*).
|  go, gotestsum
:  go.mod, go.work
:  *GOFLAGS* gets -count=1 (\*).
|  dotnet
:  a solution or project, Directory.Build.props
:  *MSBUILDDISABLENODEREUSE*=1 keeps the tests out of the workers of an earlier build.
|  nx
:  nx.json
:  *NX_DAEMON*=false, and *NX_SKIP_NX_CACHE*=true (\*).
|  turbo
:  turbo.json, turbo.jsonc
:  *TURBO_FORCE*=true (\*).

A tool's cache records a test that leaked as one that passed, and the next run
would skip it. The settings marked (\*) prevent that. They are left out if no
gate is enforced and there is no *--history*. Gradle before 8.2 has no variable
for this, so give it the task cleanTest.

Options are added to those that the caller has in the variable, or has stored
with *go env -w*. A variable that *--env* names is left as it is given.
*--verbose* shows what was set, and why.

In a suite that is recognised, the daemons of Gradle, Kotlin and the C# compiler
are ended without a report. Under Nx, *--scratch auto* takes no user namespace,
in which Nx finds no place for its sockets. Under .NET, an empty directory with a
name of six letters and digits is no leak, because *dotnet* leaves one each time.

# WHAT A SUITE CAN TELL

The payload has the arguments, user, working directory, umask, descriptors,
ignored signals and terminal that it would have without nsrun. The table lists
the ways in which it can still tell, apart from the variables in *ENVIRONMENT* and
what an option is meant to do.

A caller without CAP_SYS_ADMIN needs a _user namespace_ for a tmpfs. Even with
*--scratch dir*, it needs one for *--never-write* and for every private area except
*home*. Root can give another user all of those without one; see *--user*. If a
suite fails and its last program was a setuid one, nsrun points to the user
namespace as the likely cause.

[[ *cause*
:< *symptom*
:< *remedy*
|  user namespace
:  sudo fails, and setuid programs gain no rights.
:  *--scratch dir* or *--user*
| 
:  Other users' files seem to be nobody's. ssh rejects /etc/ssh, and Perl's File::Temp may reject /tmp.
:  the same
| 
:  Where *auto* did not look, sed -i and cp -p drop a supplementary group or an access list. chgrp and setfacl cannot name other ids.
:  the same
| 
:  /proc/_PID_/cwd, exe and environ of processes outside are denied.
:  the same
| 
:  Without subordinate ids, chown and setuid give EINVAL for EPERM, and fakeroot fails.
:  the same, or install newuidmap
| 
:  The caller's capabilities are gone.
:  the same
|  tmpfs
:  Outsiders cannot see it: a Docker volume from *TMPDIR* is empty.
:  *--scratch dir*
| 
:  It fills at half the memory, and its files count against *--memory*.
:  the same, or *--tmp-size*
| 
:  A rename or hard link out of it gives EXDEV.
:  *--scratch dir*, with a *--base* on that file system
| 
:  O_DIRECT fails before Linux 6.6, and from then on accepts misaligned I/O.
:  *--scratch dir*
| 
:  It has no user.\* extended attributes before Linux 6.6.
:  the same
| 
:  What the suite mounts is not seen outside.
:  the same
|  *TMPDIR*
:  It is longer, and socket paths end at 107 bytes: "AF_UNIX path too long", or Chromium aborts.
:  *--base /tmp*
| 
:  It is new in each run, so a cache that depends on it misses.
:  *--private tmp --env TMPDIR=/tmp*
| 
:  Other users cannot use it, unless it is root's tmpfs.
:  *--tmp-mode 1777*
|  toolchains
:  Every JVM prints a line "Picked up JAVA_TOOL_OPTIONS" on stderr.
:  *--env JAVA_TOOL_OPTIONS=*
| 
:  Go, Gradle, Nx and Turborepo repeat work that they would have found in a cache.
:  *--leak-gate report*
|  containment
:  The suite is in another cgroup.
:  *--containment subreaper*
| 
:  Its parent, and that of its orphans, is nsrun. Without a terminal, it has a new process group.
:  none
|  *--blame*
:  A signal can fail a file call with EINTR, and setuid programs gain no rights.
:  See *nsrun-blame*(7)
|  *--confine*
:  Mounting fails, and so does tracing a process outside the run.
:  none
|  *--private*
:  With *tmp*, a result written to /tmp is lost, and a *HOME* beneath it is missing.
:  *--bind* its directory
| 
:  With *pid*, parallel JVMs have one pid and collide in /tmp.
:  *--isolate*
| 
:  With *net*, /sys still lists the host's interfaces, and the loopback has more addresses.
:  none
|  *--until*
:  stdout and stderr are pipes, so there is no colour.
:  the program's own flag

# SIGNALS

At a terminal, the payload stays in the caller's process group. Without one it is in
a new group, of which it is not the leader.

nsrun passes TERM, INT, HUP and QUIT on to that new group, or else to the payload.
The first such signal cancels the run, and from then on the suite has *--drain-ms*
to end. Every process that is left gets TERM when the payload exits or half of that
time has passed, and KILL when all of it has. nsrun then dies by the signal that it
got. A process that is dying of a cancel is no leak.

If one of those four signals arrives twice within 50 ms, it counts as one. USR1,
USR2 and WINCH are passed to the payload. A signal that is ignored when nsrun starts
stays ignored.

Keys that you type at the terminal reach the payload once and start no timer, so a
debugger survives Ctrl-C. If the payload fails after Ctrl-C, the run counts as
cancelled and keeps that status. If the payload exits 0, the gates apply as usual.

A suite may signal its own process group, as with *kill 0*. nsrun does not take that
for a cancel. If the payload dies by a signal that did not come from nsrun, one line
names the signal.

# HANGS

At a timeout, and when TERM or INT comes from outside, nsrun reads the suite before
it sends the first signal. That takes 2 s at most. The report shows each test that
is still running, with the lines of the project's code that it is at. Threads that
are alike are shown once, and idle ones are left out. The process tree follows, with
the addresses that each process listens on.

If the tests are over and the runner does not exit, the report says so, and shows
the threads that keep it alive.

This needs no *--blame*, except to name the tests of Node.js and Ruby.
*nsrun-blame*(7) says what can be read in each language.

To read the stack of a thread that is running, nsrun stops its process for a moment,
with STOP and CONT. A cancel prints nothing if no test or line could be read. After
Ctrl-C at a terminal, nsrun reads and prints nothing.

# STALLS

An output, a terminal or a file system may stop answering. While nobody has asked
the run to end, nsrun waits for it, and nothing is lost.

Once *--timeout* has passed or a signal has come, a stall no longer holds up the
end of the payload by more than 2 s, and the run root is removed. nsrun exits
within about 5 s of the payload's end, with the outputs that could be written, and
names the others. Two things take longer: a *--keep* copy that is making progress,
and a process that outlives KILL, which gets 5 s more.

# SYSTEMD

*systemctl* [*--user*] *status 'nsrun-\*'* shows the runs that have a scope. If
you stop such a unit, systemd sends TERM to all of its processes at once, and
nsrun still cleans up and writes its reports. In a unit with *Delegate=yes* the
run stays in that unit, and can set limits if nsrun is alone there.

A scope is a sibling of the caller's unit. So if that unit, or a slice that the
scope would leave, limits memory, CPU or I/O, the run stays where it is. If an
option needs a scope all the same, the scope gets a copy of the limits on memory
and CPU. It always gets the caller's limit on tasks. A *--property* of the same
name replaces a copied limit.

If a manager does not answer, nsrun goes on without it in under 2 s. But if you named
the scope, or an option needs one, nsrun waits until *--arm-timeout-ms*. A system
service uses its user's manager only if a logout would not stop that manager; see
*loginctl enable-linger*.

With *--timeout*, nsrun sets the scope's *RuntimeMaxSec* as a last resort. It is the
sum of the timeout, the *-ms* options and one minute. *--keep* adds an hour to it,
and a terminal adds a day.

These units are installed for the system and the user manager:

*nsrun@*_LABEL_*.service*
	Runs the script /etc/nsrun/_LABEL_.sh as a suite, or for a user
	~/.config/nsrun/_LABEL_.sh: directly if it is executable, else with /bin/sh.
	For a label with / or +, the instance is what *systemd-escape*(1) makes of it.
	_LABEL_.env beside the script may set any *NSRUN\_* variable, and *DIRECTORY*,
	the working directory, which defaults to the home of the unit's user.

	A file that sets *COMMAND* is refused with status 64. A unit that is stopped
	has not failed, but one whose run is ended by any other signal has.

*nsrun.slice*
	Holds those services, and runs with *--slice nsrun.slice*.

*nsrun-gc.timer*, *nsrun-gc.service*
	Run *nsrun gc* on /tmp every hour, once enabled. For another base, set
	*NSRUN_BASE* in a drop-in.

# ENVIRONMENT

The payload gets these variables, and some suites also get those in *TOOLCHAINS*:

*TMPDIR*, *TMP*, *TEMP*
	The scratch, which is the directory tmp in the run root.

*NSRUN_SUITE*, *NSRUN_ROOT*, *NSRUN_TOKEN*
	The label, the run root, and 64 hex digits that identify the run.

*NSRUN_CONTAINMENT_USED*, *NSRUN_SCRATCH_USED*
	The modes that the run got.

*NSRUN_AGENT*, *TURBO_NSRUN_AGENT*, *UV_USE_IO_URING*
	These are set only with *--blame*; see *nsrun-blame*(7).

Besides the variables of its options, nsrun reads these:

*NSRUN_TEST*
	A suite may set this to the name of the running test; see *nsrun-blame*(7).

*NSRUN_AUTHORITY_REFUSE*
	If this is 1, the authority declines the run. A pipeline can use that to test how
	it handles a refusal.

nsrun replaces the shell script lisa-scratch-run.sh, and so also knows some variables
with LISA_SCRATCH\_ in place of NSRUN\_. It sets SUITE, ROOT and TOKEN in both forms.
It reads BASE, LEAK_GATE, REGISTERED_PREFIXES, DRAIN_MS, ARM_TIMEOUT_MS,
GATE_TIMEOUT_MS, INHERIT_STDIN, TRACE and AUTHORITY_REFUSE in that form if its own
variable is unset.

# EXIT STATUS

If several of these apply, the first counts.

*64*
	Bad usage or configuration, or nesting without *--allow-nested*.

*70*
	nsrun refused to start the payload, or the display died.

Death by a signal
	nsrun was sent TERM, INT, HUP or QUIT, or the payload died of Ctrl-C. There is
	no core dump.

*124*
	The run reached its *--timeout*.

*78*
	The authority died.

*126*, *127*, or the payload's
	The command cannot be executed, was not found, or failed. If a signal killed it,
	the status is 128 plus that signal's number.

*78*
	The payload passed, but the run root was tampered with, cleanup could not be
	proven, an enforcing gate could not search everything, or a report or the
	output of *--until* could not be written.

*65*
	The payload passed and leaked.

# SEE ALSO

*nsrun-blame*(7), *nsrun-review*(1), *nsrun-doctor*(1), *nsrun.conf*(5),
*nsrun-report*(5), *systemd-run*(1), *bwrap*(1), *timeout*(1)
