nsrun-doctor(1)

# NAME

nsrun-doctor - see what works on this host, and what would mend the rest

# SYNOPSIS

*nsrun doctor* [*--verbose*] [*--json*] [*--strict*] [_OPTION_...]

# EXAMPLES

Check the host, as the user and in the service or container that your suites run
in. The lines that are left out here depend on the host:

```
$ nsrun doctor
nsrun 0.3.0 on Linux 6.12.0, as uid 1001
...
```

Check the mode that a default container gets, and list every check:

```
nsrun doctor --verbose --containment subreaper --scratch dir
```

# DESCRIPTION

*doctor* asks a real nsrun for each feature in turn. It prints a line for what
works, and for what does not it gives the cause and a fix. It also lists the
runtimes from which *--blame* can read a test and its lines.

Then it checks that nsrun keeps its promises on this host. Each _case_ starts
nsrun with a small probe as the command, and is judged by what happened to
processes and files. The probes are nsrun itself, so no other program is needed.
The table of cases is printed only with *--verbose*, or when a case fails. It has
colour at a terminal, unless *NO_COLOR* is set.

The config file and nsrun's variables have no effect on *doctor*. It works in a
directory _BASE_/nsrun-doctor.XXXXXX, and removes that even when it is interrupted
or its process group is killed. The directory stays only if all of its processes
are killed at once.

In a unit with *Delegate=yes*, a run gets limits only if nsrun is alone in the
cgroup. So start *doctor* there as you start nsrun: as the unit's command, or with
*exec*.

Where AppArmor restricts user namespaces, as on Ubuntu 24.04, an ordinary user's
run gets no tmpfs and no private areas. *doctor* then prints a command that loads
a profile, which lifts that restriction for nsrun's own path. The profile needs
AppArmor 4.0. A package installs it as /usr/share/apparmor/extra-profiles/nsrun,
and does not load it.

# OPTIONS

*--verbose*
	Also print the table of cases, and the versions of the runtimes.

*--json*
	Print one object, which is described under *JSON*.

*--strict*
	Also fail if the host lacks something that a case needs.

*--containment* _MODE_, *--scratch* _MODE_
	Check that mode, and not the one that *auto* picks. *nsrun*(1) describes the
	modes.

*--user* _NAME_
	For root: check runs as that user, who must be able to reach the base.

*--base* _DIR_
	Work beneath this directory.

# VERDICTS

*conforms*
	The expected effect was observed, nothing was left, and nsrun's status and
	report agree with that.

*fails*
	The effect was another, something was left, or the status or report is wrong.

*not_measured*
	The host lacks what the case needs. The detail has the cause and the remedy.

*not_applicable*
	The mode that you named makes no such promise. For example, *--scratch dir*
	promises no tmpfs.

*probe_broken*
	The probe showed nothing, or its control went wrong. A _control_ is the same
	probe without the restriction under test, and it has to succeed. So a write
	that fails for some other reason does not count as confinement.

# CASES

Each case conforms if its sentence is true. An _unreadable base_ is one outside
the system directories, such as /opt, that every confined run may read.

*authority.acknowledges_first*
	The payload finds the acknowledgement with its token; with *--user*, it finds
	one of root's.

*authority.decline_stops_payload*
	A declined run never starts the payload.

*authority.cleans_after_term*
	TERM to nsrun leaves no process, root, cgroup or scope.

*authority.supervisor_killed*
	KILL of nsrun leaves none of those either.

*authority.group_killed*
	The same holds for KILL of its process group.

*authority.authority_killed*
	The same holds for KILL of the authority.

*proc.daemon_killed*
	A detached daemon is dead when nsrun returns.

*proc.stubborn_killed*
	A child that ignores TERM is dead when nsrun returns.

*proc.bystander_lives*
	A process in nsrun's own group and cgroup is unharmed.

*proc.timeout_fires*
	*--timeout* ends a payload that hangs, and not early.

*proc.leak_fails*
	A daemon fails the suite under *--process-gate enforce*.

*scratch.writable*
	The payload can write in *TMPDIR*.

*scratch.private*
	*TMPDIR* is the suite's user's, with mode 0700 unless it is root's tmpfs,
	which no outsider sees.

*scratch.tmpfs* (needs a tmpfs)
	*TMPDIR* is a tmpfs of its own.

*scratch.absent_afterwards*
	*TMPDIR* is gone afterwards, although it held a file.

*scratch.link_not_followed*
	Removing it spares the target of a link.

*scratch.leak_fails*
	A file left in it fails the suite, and is named.

*scratch.allowed_passes*
	The same file passes with *--allow*.

*scratch.failure_keeps_code*
	A payload that leaks and fails keeps its own code.

*confine.workspace_write* (needs Landlock)
	A confined payload can write in the working directory.

*confine.atomic_replace* (needs Landlock)
	It can rename a new file over an old one there.

*confine.scratch_write* (needs Landlock)
	It can write in *TMPDIR*.

*confine.write_outside* (needs Landlock)
	It cannot write elsewhere.

*confine.read_outside* (needs Landlock and an unreadable base)
	It cannot read elsewhere.

*confine.read_sibling* (needs Landlock and an unreadable base)
	It cannot read the temp file of another live run.

*confine.socket_root* (needs Landlock)
	It can bind a socket under *--socket-root*.

*confine.socket_root_private_net* (needs Landlock and a network namespace)
	Also with *--private net*.

*confine.socket_outside* (needs Landlock)
	It cannot bind one elsewhere.

*confine.variable_withheld*
	*--clear-env* withholds a variable that was not named.

*limits.memory* (needs the memory controller)
	A payload that uses twice its *--memory* is killed.

*limits.pids* (needs the pids controller)
	*--pids 4* refuses a fifth process, and *--pids 5* admits it.

*limits.tmp_size* (needs a tmpfs)
	A write beyond *--tmp-size* is refused.

# JSON

*--json* prints one line, which is folded and cut here:

```
{"schema": 1,
 "host": {"nsrun": "0.3.0", "uid": 1001, "kernel": "6.12.0",
          "containment": "subreaper", "scratch": "tmpfs",
          "controllers": [], "landlock_abi": 6,
          "runtimes": [{"name": "Go", "versions": "..."}],
          "missing": [{"wanted": "scope", "why": "..."}]},
 "cases": [{"case": "proc.daemon_killed", "expected": "dead",
            "observed": "dead", "verdict": "conforms",
            "detail": null}],
 "summary": {"passed": true, "failing": [], "total": 32,
             "conforms": 30, "fails": 0, "not_measured": 2,
             "not_applicable": 0, "probe_broken": 0}}
```

A program should match on *case* and *verdict*, since *expected*, *observed*,
*detail* and *why* are written for people. What was not observed is null.
*failing* lists the cases that made *doctor* exit 1.

*wanted* is one of scope, cgroup, tmpfs, private-net, landlock, landlock-abi-3,
memory, pids, cpu, isolate, blame, user and unreadable-base. It is run if no run
starts at all.

# EXIT STATUS

*0*
	At least one case conforms, and none is *fails* or *probe_broken*.

*1*
	That is not so, or with *--strict* a case is *not_measured*.

*64*
	Bad usage.

*70*
	It could not start, for example because it cannot write to the base.

*74*
	It could not write its output.

*78*
	It could not remove its directory, or its second process was killed.

# SEE ALSO

*nsrun*(1), *nsrun-blame*(7)
