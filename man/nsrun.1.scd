nsrun(1)

# NAME

nsrun - run a test suite so that no process or temporary file outlives it

# SYNOPSIS

*nsrun* [_OPTION_...] [*--*] _COMMAND_ [_ARG_...]

*nsrun* *doctor*|*ps*|*stop*|*gc*|*review*|*allow*|*decline*|*adapter*|*completions*|*help* ...

# DESCRIPTION

nsrun runs _COMMAND_ with a private, empty *TMPDIR*. When the command ends, nsrun
names every file that it left there and every process that it left running, and
removes both. A passing suite that left a file fails with status 65. A clean run
prints nothing, and exits with the command's status.

The first word that is no option starts the command. *--* is needed only before a
command that has the name of one of nsrun's own, or a = in its name.

This page uses these words:

_payload_
	The command, and every process that it starts.

_scratch_
	The payload's *TMPDIR*: a tmpfs in a private mount namespace, or else a plain
	directory.

_run root_, _base_
	nsrun.XXXXXX, the directory that holds the scratch and nsrun's own files; and
	the directory in which that is made.

_leak_, _gate_
	A file or process that the payload leaves behind; and the setting that says
	whether one kind of leak fails the run, is only reported, or is ignored.

_private area_
	Another place that the run has to itself on request, such as /tmp.

_containment_
	What keeps track of the payload's processes: a systemd scope, a cgroup, or,
	with neither, nsrun as the parent of all orphans.

_teardown_
	The cleanup: TERM and then KILL to what is left, the search for leaks, and
	their removal.

_authority_
	A second nsrun process, which does the teardown, so that this happens even if
	nsrun gets SIGKILL. The payload starts only once the authority has checked the
	run and taken charge of it, which is called _arming_.

_refusal_
	nsrun cannot give what was asked for, says why, and exits 70 without starting
	the payload.

Where a host has no systemd, cgroups or namespaces, nsrun uses what there is, and
still finds and removes every leak. *nsrun doctor* says what a host has.

# EXAMPLES

Fail a suite that leaves a file in *TMPDIR*, and then find the test that made it:

```
nsrun pytest -x
nsrun --blame pytest -x
```

In CI, also fail for a leaked process, end a hang, and keep the evidence:

```
exec nsrun --process-gate enforce --timeout 20m \\
    --junit nsrun.xml --keep kept make check
```

Catch what ignores *TMPDIR* and writes to /tmp by name:

```
nsrun --isolate make check
```

Accept what a suite leaks today, so that only a new leak fails it:

```
nsrun --history runs.jsonl npm test
nsrun allow --all runs.jsonl
```

# OPTIONS

Every option of a run but *--suite* has three spellings: *--drain-ms 500*,
*NSRUN_DRAIN_MS=500*, and *drain-ms = 500* in the files of *nsrun.conf*(5). A flag
beats a variable, which beats a file. Repeatable options add up, and the variable
of one holds one value. An empty variable is unset, and a misspelt one gets a
warning. An option marked (L) is also read from *LISA_SCRATCH_DRAIN_MS* and its
like when its own variable is unset, for those who move from the shell script
lisa-scratch-run.sh.

An option without a value is a switch. It also takes yes, true, on or 1, and no,
false, off or 0. On a flag, the words need a =, as in *--isolate=no*. These words,
and choices such as enforce, are read in any letter case.

A _DUR_ is 90, 90s, 500ms, 1.5m, 2m30s, 2 hours or 1d. The _N_ of an option that ends
in *-ms* is milliseconds, or a _DUR_ with a unit. A _SIZE_ is 512M, 512m, 2GiB or
2GB, all in powers of 1024.

## The run

*--suite* _LABEL_
	The suite's name in messages, reports and the config file: 1 to 64 of
	A-Za-z0-9.\_-:/@+, as in test:e2e or packages/api. The default is the
	command's base name, with an underscore for what a label cannot hold.

*--base* _DIR_ (L)
	Where the run root, _DIR_/nsrun.XXXXXX, goes. The default is *TMPDIR*, else
	/tmp. A symbolic link is refused here, but resolved in *TMPDIR*. Keep it
	short, for socket paths end at 107 bytes, and on a local file system.

*--containment* auto|scope|cgroup|subreaper
	*scope* is a transient unit of the user's systemd manager, or the system's
	for root: nsrun-_LABEL_-_ID_.scope, with an underscore for each / @ or + of
	the label. *cgroup* is a child of the caller's own cgroup. *subreaper* needs
	no cgroup: orphans come to nsrun, which kills until none is left. *auto* takes
	the first that can give all that was asked for, but tries *cgroup* first when
	the run is nested or the caller's unit is delegated, and tries *scope* last
	when that unit has limits; see *SYSTEMD*. One that is named never falls back.

*--scratch* auto|tmpfs|dir
	*tmpfs* needs a mount namespace and, for anyone but root, a user namespace.
	*dir* is a plain directory, with the mount options of the base. *auto* takes
	*tmpfs*, unless the host denies it or a user namespace would do harm. That is
	so if the caller has capabilities, if the command is a setuid program such as
	sudo, and for Nx. It is also so if the checkout is shared through one of the
	caller's supplementary groups, or through an access list that names others:
	nsrun looks at the working directory, the repository's root, and up to 256
	entries of each. See *WHAT A SUITE CAN TELL*.

	A user namespace maps the caller to itself. Where the caller has subordinate
	ids (*subuid*(5)) and *newuidmap*(1) works, those stand in for the other ids.

*--settle-ms* _N_
	How long leftover processes may take to exit by themselves. Default: 250.

*--drain-ms* _N_ (L)
	The time from TERM to KILL. Default: 5000.

*--arm-timeout-ms* _N_ (L)
	How long arming may take, with the lookup of *--user*. Default: 15000.

*--gate-timeout-ms* _N_ (L)
	How long the process that becomes the payload waits to be released by the
	authority. Default: 300000.

*--inherit-stdin* yes|no (L)
	*no* gives the payload /dev/null.

*--user* _NAME_[:_GROUP_]
	For root: set up the run with root's
	rights and no user namespace, and run the payload as that user. Each part is
	a name or a number. The payload has that user's groups, *HOME*, *USER* and
	*LOGNAME*, and no capabilities; sudo and setuid programs work in it. Anyone
	else who names another user gets a refusal.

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
	Run although *NSRUN_TOKEN* is set. The inner run lives and dies inside the
	outer one: it never takes a scope, and takes a base from the flag alone. In a
	scope it can have *--cpus* only if the outer run has.

*--config* _FILE_, *--no-config*
	Use this file in place of the repository's .nsrun.conf, or neither.

*--defaults* _FILE_
	A config file that is weaker than the repository's, as one policy for many
	repositories. See *nsrun.conf*(5).

*-h*, *--help*, *-V*, *--version*
	Print the common options, all of them, or the version, and exit.

## Leaks

Every direct child of the scratch is a leak, whatever its name or type, unless a
pattern covers it. So is anything in the run root beside nsrun's own files. The
report starts with a line of this form, with names sorted by byte and cut after
twenty:

```
nsrun: scratch leak in suite 'unit': 2 unregistered direct child(ren): a b
```

An entry follows for each _cause_, the largest first. A cause is the leaks that
one line of the project's code made, or else those that one pattern matches. The
entry gives their number and size, an example, and with *--blame* the stack and
the tests. A place is written as _FILE_:_LINE_, from the working directory. If a
fixture, a hook or an import made the leak, the entry says so. The report is cut
to fit one screen, and *--verbose* has the rest. Its last line is the verdict:

```
nsrun: FAILED (status 65): 2 leaked files; only reported: 1 leaked process
```

At a terminal the report starts after an empty line. It has colour there, unless
*NO_COLOR* is set or *TERM* is dumb.

A run that was
_cut short_, by a timeout, Ctrl-C, a signal to nsrun or an OOM kill, had no
chance to clean up: what it left is shown, but is no leak.

*--leak-gate* enforce|report|off (L)
	Whether a leaked file fails the run, is only reported, or is not looked for.
	Default: enforce.

*--process-gate* enforce|report|off
	The same for a leaked process, which is ended in any case. Default: report.

	A leftover that reads a pipe or FIFO of the suite's may be a filter that is
	finishing the output, as tee is after *exec > >(tee log)*. It gets *--drain-ms*
	and one second more to exit, and is then no leak. Time in which it waits for
	the caller's slow reader does not count, unless it has written far more than
	it had left to read. On a busy host the time stretches by its waits for a CPU,
	up to tenfold. If it has to be ended, nsrun says that output may be missing.

*--blame*
	Say for each leak which test and process made it. Also list what the run
	created outside its scratch and private areas and left there, and the files
	there that it modified or deleted; nsrun never changes those paths. With
	*--confine*, list the writes that were denied.

	pytest, bats and nextest name their tests by themselves; for other runners,
	see *adapter*. A leaked process names its test even without *--blame*. Where
	*--blame* cannot work, as inside another run that has it, nsrun says why and
	runs the suite anyway.

*--outside-gate* enforce|report|off
	The gate for those paths. Default: report. *enforce* implies *--blame*, and
	is a refusal where that cannot work. If nsrun may have missed something, as
	when it cannot read a process, *enforce* makes a passing run exit 78.

	A file that git tracks is modified if the run wrote it and it differs from the
	index. Any other is if its type, size or modification time differs. So a retry
	fails again, and a file that was put back is no change.

*--allow* _GLOB_
	Files that are no leak: a name such as 'upload-\*', a path in the scratch
	such as cache/v1, or a path that starts with /, ~/ or ./. What is in the
	scratch or a private area is still removed. *nsrun.conf*(5) has the rules.
	Repeatable.

*--allow-process* _GLOB_
	Processes that are no leak, by name or by command line, as gpg-agent or
	'\*/mock-server \*'. They are still ended. If *--blame* cannot follow such a
	process, that is no cause for doubt. Repeatable.

*--registered-prefixes* _A_,_B_ (L)
	Names that start with one of these are no leak. An empty item matches
	nothing. The list replaces the preset prefix, lisa-.

*--no-presets*
	Drop the _presets_: the patterns and variables that are described under
	*TOOLCHAINS*, and the prefix lisa-. What git ignores is then a leak too.

## Limits

A limit that the host cannot enforce is a refusal. An OOM kill, a refused fork, a
scratch that a failed run left full or nearly so, and an rlimit that killed the
payload are each explained in a line that names the option.

*--timeout* _DUR_
	Say what the suite is doing, tear it down, and exit 124; see *HANGS*.
	Time spent suspended by Ctrl-Z does not count. 0 is no limit.

*--timeout-signal* _SIG_
	The first signal at a timeout, by name or number. Default: TERM. INT makes
	pytest say where it was and run its teardown; QUIT makes Go and the JVM print
	their stacks. KILL still follows after *--drain-ms*.

*--on-timeout* _COMMAND_, *--on-timeout-ms* _N_
	At a timeout, and before any signal, run _COMMAND_ with *sh -c* in the caller's
	directory, as in *--on-timeout 'py-spy dump -p $NSRUN_PAYLOAD_PID'*. That
	variable holds the pid of the suite's command, and the output goes to stderr.
	It delays the kill by _N_ at most, 10000 by default, and a signal to nsrun cuts
	it short. It is torn down with the run, and the status stays 124.

*--memory* _SIZE_
	For the payload, its tmpfs files and its display. Swap does not extend it.
	Going over it kills the whole payload.

*--pids* _N_
	Processes and threads.

*--cpus* _N_
	CPU time, in cores, from 0.01.

*--tmp-size* _SIZE_, *--tmp-inodes* _N_
	For the tmpfs, and for each private area apart. The kernel's default size is
	half the memory.

*--rlimit* _NAME_=_VALUE_
	Sets a limit of *setrlimit*(2): as, core, cpu, data, fsize, locks, memlock,
	msgqueue, nice, nofile, nproc, rtprio, rttime, sigpending or stack. _VALUE_
	is a number, a _SIZE_ or _DUR_ where that fits, *unlimited*, or
	_SOFT_:_HARD_. Repeatable.

*--slice* _NAME_
	The slice of the scope.

*--property* _K_=_V_
	A setting of the scope, with any value that *systemd-run*(1) takes.
	Repeatable. Known are
	MemoryMin, MemoryLow, MemoryHigh, MemoryMax, MemorySwapMax, MemoryZSwapMax,
	TasksMax, CPUWeight, CPUQuota, CPUQuotaPeriodSec, AllowedCPUs,
	AllowedMemoryNodes, IOWeight, IOReadBandwidthMax, IOWriteBandwidthMax,
	IOReadIOPSMax, IOWriteIOPSMax, CPUAccounting, MemoryAccounting,
	TasksAccounting, IOAccounting, IPAccounting, RuntimeMaxSec, TimeoutStopSec
	and Description. They cover the authority too. Limits are read back from the
	kernel, and one that is not in force, such as a CPU that the machine lacks,
	is a refusal.

## Reports

An output named - is stdout. Missing parent directories are made, and an output
that cannot be opened is a refusal. The variables that name outputs
are not handed to the payload, and neither are those of *--until* and
*--pin-sha256*.

Under *GITHUB_ACTIONS=true*, leaks, timeouts and OOM kills are also written to
stderr as annotations. Each cause that is a line of the project is annotated at
that line, as far as GitHub's ten errors and ten warnings for a step allow. If
*GITHUB_STEP_SUMMARY* names a file, a table of the leaks or of what hung is added
to it. A failure to write that file does not change the status.

*--report* _FILE_, *--report-fd* _N_
	One JSON object; see *nsrun-report*(5). It is written for refusals too, and
	after nsrun was killed, but not for bad usage. A FIFO, a device or
	/dev/stdout, or a link to a FIFO or device, is written to. Any other _FILE_
	is replaced whole, and a link there is not followed. An old one is removed at
	the start, so that it cannot pass for this run's.

*--history* _FILE_
	Appends the report as one line. Parallel runs may share the file.

*--junit* _FILE_
	Write JUnit test cases: *verdict*, which fails whenever the run does, one
	for each gate, and one for each test that leaked, with its file and line. A
	test's case fails if its gate is enforced. Otherwise it is marked as skipped,
	since GitLab shows no text for a case that passed.

*--keep* _DIR_
	After a failure or a leak, copy the scratch to _DIR_/nsrun-_ID_, and what the
	private areas hold to _DIR_/nsrun-_ID_.private. Links, hard ones too, are
	copied as links, and lead to the same files in the copy. A symbolic link that
	would lead out of the copy becomes a file that holds its target as text.
	FIFOs, sockets and devices are left out.

	Without this option, a payload that fails and has files in the scratch other
	than the caches of tools gets one line that says so.

*--trace* _FILE_ (L)
	Appends lines of the form _EPOCH_ _ROLE_ _EVENT_ [_k_=_v_...]. The events
	are arm-begin, group-reported, arm-written, ack, arm-acked, gate-open,
	payload-exec, payload-exit, reap-begin and reap-end; a refusal is
	arm-refused. A trace that stalls for all of *--arm-timeout-ms* before the
	payload starts is a refusal.

*--verbose*
	Say where each setting came from, what was chosen, what was passed over and
	why, and what the run used. Show up to 100 causes of each kind of leak, with
	all their frames and tests, and name the first 100 leaks.

## Isolation

All of this is off unless asked for, because each part breaks some real suite.
It contains accidents. It is no boundary against hostile code.

*--private* _LIST_
	Give the run private areas, which start empty and are under the leak gate
	like the scratch. Repeatable. _LIST_ has any of these, with commas between:

	*tmp*
		/tmp and /var/tmp.

	*shm*
		/dev/shm.

	*ipc*
		System V objects and message queues. The former are named by their key, as
		in sysv-shm-0000abcd.

	*pid*
		Process ids, with an init and its own /proc. No process then survives even
		if all of nsrun is killed at once.

	*net*
		A network with the loopback interface alone. The host's own name resolves
		and can be reached in it, and the host's rules for ICMP sockets and low
		ports apply.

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
	Keep a path visible inside a private area. Repeatable. The working
	directory, the command, the paths of the options below, and what
	*SSH_AUTH_SOCK*, *DISPLAY*, *XAUTHORITY* and *MAKEFLAGS* name stay visible
	unasked. None of them can be a private area itself. Of the command only the
	one file stays, so bind the rest of an installation such as a virtualenv.

*--confine*
	With Landlock, let the payload write only beneath the working directory, the
	scratch, the runtime directory and private areas, and to /dev/null, zero,
	full, random, urandom and terminals. It can read those, the command, git's
	per-user settings, and /usr, /bin, /sbin, /lib\*, /etc, /opt, /proc, /sys,
	/snap, /nix/store, /gnu/store and /var/cache/fontconfig. A toolchain in
	*HOME* needs *--read*; for Rust, *--read ~/.cargo --read ~/.rustup*. POSIX
	semaphores need *--private shm*. A working directory of / is not granted.
	Without CAP_SYS_ADMIN, confinement disables setuid programs.

	Landlock cannot take a right away beneath a path that has it, so a base
	beneath the working directory is not protected. It does not stop chmod,
	chown, touch, writing to an inherited descriptor or connecting to a socket.
	Before Linux 6.2 it cannot stop *truncate*(2), and before 5.19 it fails every
	rename between directories; nsrun says so on each such run.

*--write* _PATH_, *--read* _PATH_, *--socket-root* _DIR_
	Imply *--confine*, and widen it. A socket root only allows binding Unix
	sockets, and not even removing them. Repeatable.

*--never-write* _PATH_
	Mount it read-only with all that is beneath it, even beneath a writable path.
	The run's own areas stay writable, and with */* so does /proc. A symbolic link
	on the way cannot be replaced. Repeatable. A confined run that has a mount
	namespace gets this for its config files unasked.

	It does not stop a write through a hard link elsewhere or an inherited
	descriptor, or to a file that something outside the run has replaced since.
	Nor does it stop the renaming of a writable parent, or a new config file
	further down. What the host mounts beneath it later is not seen.

*--clear-env*
	Hand on only *PATH*, *HOME*, *USER*, *LOGNAME*, *TERM*, *TZ*, the locale, and
	the variables that nsrun sets.

*--keep-env* _NAME_, *--env* _K_=_V_
	Hand on, or set, one more. Repeatable. nsrun never prints or stores the value.
	With *--private tmp*, *--env TMPDIR=/tmp* gives a path that is the same in
	every run; the gate covers it still.

*--runtime-dir*
	A private *XDG_RUNTIME_DIR*, which is removed without a leak report.

*--display* none|auto|xvfb
	Start an Xvfb for the run; with *auto*, only if neither *DISPLAY* nor
	*WAYLAND_DISPLAY* is set. It admits only the payload's user, and is no leak.
	If it dies, the run ends with 70 and the tail of its log. Implies
	*--runtime-dir* if there is none to hand on, or if Wayland clients would find
	the desktop in it.

*--until* _TEXT_
	Pass, and tear down, once _TEXT_ appears on stdout or stderr. The leak gate
	still applies. A payload that exits 0 without it fails with 1. One that has
	failed before the text appears keeps its status, whoever prints it later.

*--pin-sha256* _HEX_
	Copy the command to sealed memory, check the copy's hash, and execute it. A
	script sees itself as /dev/fd/_N_, needs its #! line, and does not pin its
	interpreter. A program that finds its files by its own path, as java does,
	cannot be pinned.

# COMMANDS

*ps*, *stop*, *gc*, *review*, *allow* and *decline* take *--config* and *--defaults*,
and read the variables and *[defaults]* as a run does. A suite's section counts
only with *--suite*, so name a base that stands there to *gc* with *--base*.

*doctor* [*--verbose*] [*--json*] [*--strict*] [_OPTION_...]
	Say what works on this host, what does not, and what would mend it. Then check
	the cleanup, the gates and the limits with real processes; *--verbose* lists
	those checks. Exits 1 if one fails, and with *--strict* also if one could not
	be made. It takes *--containment*, *--scratch*, *--user* and *--base*, and
	reads no variable or config file.

*ps* [*--json*] [*--suite* _LABEL_] [*--base* _DIR_]
	List your runs under the base. A run is *live* while one of its nsrun
	processes locks its root, else *dead*, or *doubtful* without a sound marker.

*stop* [*--base* _DIR_] _ID_... | *--suite* _LABEL_
	End live runs as TERM would, and wait for that. Exits 1 if one was not found
	or could not be ended.

*gc* [*--dry-run*] [*--json*] [*--base* _DIR_] [*--drain-ms* _N_]
	Finish the teardown of your runs whose nsrun processes were all killed at
	once. It kills only in a cgroup that was made for that root, and leaves
	alone what is live, foreign or doubtful. Exits 78 if a cleanup is unproven,
	as it is for a run that had no cgroup.

*review* [*--json*|*--markdown*] [*--verbose*] [*--check*] [*--suite* _LABEL_] [_HISTORY_...]
	Show what leaks in the runs that *--history* has collected: a line for each
	suite, and then the worst findings. With *--check*, exit 1 if a leak is new.
	*nsrun-review*(1) describes this command and the next four.

*allow* *--suite* _LABEL_ [*--process*] [*--reason* _TEXT_] _GLOB_
	Add a pattern to that suite's section of the config file. With *--process*,
	it is one for *--allow-process*.

*allow* *--all* [*--suite* _LABEL_] [*--reason* _TEXT_] [*--dry-run*] [_HISTORY_...]
	Record today's leaks in the config file as known debt, so that only one more
	fails a run.

*allow* *--prune* [*--suite* _LABEL_] [*--dry-run*] [_HISTORY_...]
	Lower the known debt to what the suite still leaves.

*decline* *--suite* _LABEL_ [*--process*] [*--history* _FILE_] [*--reason* _TEXT_] _GLOB_
	Record in the history that a leak is a bug to fix, so that *review* proposes
	it no more.

*adapter* [_NAME_]
	Print the few lines that make a test runner tell *--blame* which test is
	running. Without _NAME_, list the runners.

*completions* bash|zsh|fish
	Print that shell's completion script. Packages install them; with a single
	file, use *source <(nsrun completions bash)*, the same for zsh, or
	*nsrun completions fish | source*.

*help* [_COMMAND_]
	List the options of a run, or of that command.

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

A caller without CAP_SYS_ADMIN needs a _user namespace_ for a tmpfs, for a private
area other than *home*, and for *--never-write*; for the last two even with
*--scratch dir*. Root can give another user all of those without one; see *--user*.
After a failure, nsrun names the user namespace only if the payload's last
program was a setuid one.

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
:  If a signal's handler lacks SA_RESTART, the signal can fail a file call or an exec with EINTR. dash and BusyBox have such a handler, and so have Perl and Python once a script sets one.
:  Gate without *--blame*, and use *--private* for /tmp and *HOME*
| 
:  *UV_USE_IO_URING* is 0.
:  Set it yourself
| 
:  Without CAP_SYS_ADMIN, setuid programs gain no rights. So too with *--confine*.
:  *--user*
| 
:  The suite cannot have a seccomp listener of its own.
:  none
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

Without a terminal, the payload is in a new process group, which it does not
lead. At a terminal it stays in the caller's.

TERM, INT, HUP and QUIT are relayed to that new group, or else to the payload.
The first starts the run's only drain budget: all that is left gets TERM when the
payload exits or at half of *--drain-ms*, and KILL at its end. nsrun then dies by
that signal. USR1, USR2 and WINCH are passed to the payload. If TERM, INT, HUP or
QUIT arrives twice within 50 ms, it counts as one signal. A signal that is ignored
when nsrun starts stays ignored.

Keys typed at the terminal reach the payload once and start no timer, so a
debugger survives Ctrl-C. If the payload fails after Ctrl-C, the run was
cancelled and keeps that status; if it exits 0, the gates apply as usual.

A suite may signal its own process group, as with
*kill 0*; nsrun does not take that for a cancel. A process that is dying of a
cancel is no leak.

If the payload dies by a signal that nsrun neither sent nor relayed, one line
names the signal.

# HANGS

At a timeout, and when TERM or INT comes from outside, nsrun reads the suite
before it signals it. That needs no *--blame*, and takes 2 s at most. The report
shows each test that is still running, with the lines of the project's code that
it is at. Threads that are alike are shown once, and idle ones are left out. The
process tree follows, with the addresses that each process listens on.

If the tests are over and the runner does not exit, the report says so, and shows
the threads that keep it alive.

A process that has a running thread is stopped for a moment, with STOP and CONT,
so that its stack can be read. A cancel prints nothing if no test or line could
be read. Ctrl-C at a terminal reads and prints nothing.

# STALLS

An output, a terminal or a file system may stop answering. While nobody has asked
the run to end, nsrun waits for it, and nothing is lost.

Once *--timeout* has passed or a signal has come, the payload is ended within 2 s,
and the run root is removed. nsrun exits within about 5 s of the payload's end,
with the outputs that could be written, and names the others. Two things take
longer: a *--keep* copy that is making progress, and a process that outlives
KILL, which gets 5 s more.

# SYSTEMD

*systemctl* [*--user*] *status 'nsrun-\*'* shows the runs that have a scope, and
*stop* ends one with its cleanup and reports; systemd sends TERM to all of its
processes at once. In a unit with *Delegate=yes* the run stays in that unit, and
can set limits if nsrun is alone there.

A scope is a sibling of the caller's unit. So if that unit, or a slice that the
scope would leave, limits memory, CPU or I/O, the run stays where it is. If an
option needs a scope all the same, the scope gets a copy of the limits on memory
and CPU. It always gets the caller's limit on tasks. A *--property* of the same
name replaces a copied limit.

A manager that does not answer is waited for until *--arm-timeout-ms* if the
scope was named or a limit needs it, and else for under 2 s. A system service
uses its user's manager only if a logout would not stop that; see *loginctl enable-linger*.

With *--timeout*, the scope's *RuntimeMaxSec* is a backstop: the timeout, the
budgets of the *-ms* options and one minute. *--keep* adds an hour, and a
terminal a day.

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

The payload gets *TMPDIR*, *TMP* and *TEMP*, all _ROOT_/tmp; *NSRUN_SUITE*,
*NSRUN_TOKEN* (64 hex digits) and *NSRUN_ROOT*, also as *LISA_SCRATCH_SUITE*,
*LISA_SCRATCH_TOKEN* and *LISA_SCRATCH_ROOT*; and *NSRUN_CONTAINMENT_USED* and *NSRUN_SCRATCH_USED*.
*TOOLCHAINS* lists the variables that only some suites get.

A suite may set *NSRUN_TEST* to the name of the test that is running, and nsrun
then blames leaks on it. *adapter* prints code that does so, or the like.

*NSRUN_AUTHORITY_REFUSE=1* (L) makes the authority decline, so that a pipeline can
test its handling of a refusal.

# EXIT STATUS

The first that applies wins.

*64*
	Bad usage or configuration, or nesting without *--allow-nested*.

*70*
	Refused: the payload did not run, or its display died.

Death by a signal
	nsrun was sent TERM, INT, HUP or QUIT, or the payload died of Ctrl-C. There is
	no core dump.

*124*
	*--timeout*.

*78*
	The authority died.

*126*, *127*, or the payload's
	The command cannot be executed, was not found, or failed; 128 plus the
	number of a signal that killed it.

*78*
	The payload passed, but the run root was tampered with, cleanup could not be
	proven, an enforcing gate could not search everything, or a report or the
	output of *--until* could not be written.

*65*
	The payload passed and leaked.

# SEE ALSO

*nsrun-review*(1), *nsrun.conf*(5), *nsrun-report*(5), *systemd-run*(1), *bwrap*(1), *timeout*(1)
