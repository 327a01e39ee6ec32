nsrun.conf(5)

# NAME

nsrun.conf - settings for the test suites of a repository

# SYNOPSIS

_.nsrun.conf_

# EXAMPLES

This file gives every suite a timeout, and lets one suite leave a browser's
profile:

```
# .nsrun.conf
[defaults]
timeout = 20m

[suite e2e]
process-gate = enforce
allow = chrome-*   ; the driver's profile
```

```
$ nsrun --suite e2e sh -c 'mkdir $TMPDIR/chrome-1' && echo passed
passed
```

# DESCRIPTION

The file holds options of *nsrun*(1), for all suites or for one.

Flags and variables beat the repository's file, which beats the defaults file that
is described below. Within a file, the suite's section beats *[defaults]*.
Repeatable options add up across all of them. *nsrun --verbose* says where each
setting came from.

# LOCATION

nsrun looks for _.nsrun.conf_ from the working directory up to the root of the
repository, which is the nearest directory with a _.git_, and reads only the
first that it finds. Outside a repository it looks in the working directory
alone.

A file found this way must be a regular file that belongs to the caller or to
root; for one exception, see *ROOT*. *--config* _FILE_ names another file, whoever
owns it, and *--no-config* reads neither.

The defaults file has the same form, and is read only where *--defaults* or
*NSRUN_DEFAULTS* names it, even with *--no-config*. Set that variable on every
runner to give many repositories one policy, which each can override.

# SYNTAX

Each line is blank, a comment, a section header or a setting. No line continues
on the next.

*[defaults]*
	Starts the settings for every suite.

*[suite* _LABEL_*]*
	Starts the settings for *--suite* _LABEL_, or without that flag for the command
	of that name. The label's case matters. A section may appear more than once.

_KEY_ *=* _VALUE_
	_KEY_ is a key of *KNOWN DEBT*, or any option of a run without its dashes,
	except *suite*, *config*,
	*no-config*, *defaults*, *help* and *version*. _VALUE_ is what the flag takes,
	and *yes* or *no* for a switch. A repeatable option takes one value a line.
	Any other key may stand twice in a section only with the same value.

*;* _COMMENT_, *#* _COMMENT_
	On a line of its own, or after a space.

Single or double quotes around a whole value are dropped, and nothing between
them is special. A value needs them if it starts with a quote, starts or ends
with a space, or has a *;* or *#* at either end or beside a space. So does a
pattern or repeatable path with a comma, which would look like a list. There are
no escapes and no variables.

A relative path is relative to the file's directory, and a leading *~/* stands
for *$HOME*. That does not apply to patterns, or to the output *-*.

A UTF-8 byte order mark, CRLF or CR line ends, indentation, no-break spaces and
the case of keys make no difference. The file may be up to 1 MiB long.

# PATTERNS

Patterns are those of *fnmatch*(3), matched byte by byte: *\** and *?* match a leading
dot too, and a backslash quotes the next character. A pattern that matches a
directory covers all that is in it.

*allow = upload-\**
	A name at the top of the scratch or of a private area.

*allow = cache/v1*
	A path from the top of the scratch. The rest of _cache_ is still a leak. No wildcard matches a
	slash.

*allow = /tmp/app.lock*, *~/.apprc*, *./out/\*.log*
	A path outside the scratch, as *--blame* finds it, or one in that private area
	alone. *~/* is the suite's home, and *./* its working directory. Here a wildcard
	matches a slash too.

*allow-process = mock.py*
	A process. The pattern may match its whole command line, the name of its program,
	or the name of the script that an interpreter is running. For *python3 -u /srv/mock.py 80*, any of
	*python3*, *mock.py*, *python3 mock.py* and *\*/srv/\** matches.

# KNOWN DEBT

An *allow* line lets a run leave any number of what it matches. A line of debt
says how many, and one more is a leak. *nsrun allow --all* writes these lines, and
you may edit them. They have no flags or variables.

```
[suite pytest]
debt = 3 job-*
debt = 1 tmp???????? in shared code
debt = 2 upload-*.png from tests/test_shop.py::test_resize
debt-changed = 1 ~/.gitconfig from tests/test_git.py::test_login
debt-process = 1 redis-server per worker
debt-command = 3fa9c1d2  ; pytest
```

*debt* is for paths that the suite creates, and *debt-changed* for those that it
modifies or deletes. Either covers its path whether a run finds it new or
changed, and all the files in a directory that it names count as one.
*debt-process* is for processes. The patterns are those of *allow* and
*allow-process*, and what follows a pattern says which leaks count against the number:

_N_ _PATTERN_
	All such leaks in the run count, whoever made them.

_N_ _PATTERN_ *under* _PROGRAM_
	The same, but only in a run whose command is that program, in whichever directory.
	This is for a suite with one nsrun for each test.

_N_ _PATTERN_ *from* _TEST_
	Only that test's leaks count. With *--blame*, a leak from another test is new,
	whether or not _TEST_ runs. A leak whose test is unknown, as all are without *--blame*, may use
	what is left of any test's line.

_N_ _PATTERN_ *in shared code*
	The leaks of shared fixtures, hooks and imports count. Each place in the code
	counts with the most that it left at one time, however often it ran and in however many
	workers.

_N_ _PATTERN_ *per worker*
	All such leaks count, but each place in the code only with the most that it left
	in one process. This is for what the first test in each worker makes for all.

A line of the last two forms turns on *--blame*, which alone can tell workers
apart. It does not turn on the outside gate. If you set *blame = no*, or where
*--blame* cannot work, such a line allows _N_ leaks for each CPU.

The lines of one pattern add up. If a merge leaves the same line twice, the
higher count holds. In a test's name, *\\x*_NN_ stands for the byte with that
code. In a pattern, a backslash before a space keeps a word such as *from* in it.

*debt-command* holds a hash of a command under which debt was recorded, and a run
ignores it. It keeps *allow --prune* from taking a history of a few tests for that
of the whole suite. Delete the line if the command is gone for good.

Version 0.2.0 wrote debt as an *allow* line with a comment that starts with
"known debt since", a date and a hash in brackets. Such a line still allows any
number, until *allow --all* or *--prune* replaces it with the count that the
history shows. Change the comment to keep it as an *allow* line.

# EDITING

*nsrun allow --suite* _LABEL_ _GLOB_ [*--reason* _TEXT_] adds one line after the
last setting of that suite's section, with the date (UTC) and the reason as its
comment:

```
allow = upload-*  ; 2026-01-02: the SDK's spool files
```

It creates the section if there is none, and the file, in the root of the
repository or else the working directory. If the section has the pattern
already, nothing changes.

Every other byte stays, as do the file's mode and, where the caller may set
them, its owner and group. Calls take turns under a *flock*(2) on the directory,
and each renames a complete new file over the old one. A call that is killed
leaves the old file, and at most a _.nsrun-allow.tmp_ that the next edit removes.

*nsrun allow* refuses a file that is a symbolic link or has a mistake in it, a
pattern with a control character (write *?* instead), and the pattern *\**.

*nsrun allow --all* and *--prune* edit the lines of debt in the same way, and only
in a suite's own section. They put a new line where it sorts among the others, and
keep the comment of a line whose count changes. Remove *allow* lines by hand;
*nsrun review* tells which no longer match anything.

# ROOT

A config file can make nsrun write files and run commands. So root takes only some
keys from a file that somebody else controls, which is one of these:

- a _.nsrun.conf_ that belongs to the owner of the working directory, as in a CI
  container, unless *--config* names it;
- with *--user*, any file, named or not, unless root alone can change it and every
  directory and link on the way to it. Such a file is opened with that user's
  rights.

Taken
	*leak-gate*, *process-gate*, *outside-gate*, *blame*, *allow*, *allow-process*,
	*debt*, *debt-changed*, *debt-process*, *debt-command*,
	*registered-prefixes*, *no-presets*, *timeout*, *timeout-signal*, the *-ms* keys,
	*until*, *memory*, *pids*, *cpus*, *tmp-size*, *tmp-inodes*, *containment*,
	*scratch*, *private*, *allow-nested* and *verbose*.

Taken unless they loosen the defaults file
	*confine*, *isolate*, *clear-env*, *runtime-dir*, *inherit-stdin* and
	*pin-sha256*.

Taken only with *--user*
	*report*, *history*, *junit*, *keep*, *trace*, *on-timeout*, *display* and *env*,
	which then have that user's rights. The file must be named, or be root's or
	that user's.

Refused, with status 64
	*user*, *rlimit*, *slice*, *property*, *write*, *read*, *socket-root* and
	*never-write*. They could widen what the suite may do, and to skip them would
	drop a limit. Give the option as a flag or variable, which is then used in
	place of the file's.

Any other key is skipped, with a line that names its flag and variable.

*user* is taken only from a file that root alone can change or, by making a nearer
file or _.git_, hide. Otherwise a suite could have its next run be root's.

# DIAGNOSTICS

Every line is checked, whichever suite runs. A mistake ends nsrun with status 64
before anything is started:

```
# .nsrun.conf
[defaults]
timout = 20m
```

```
$ nsrun true
nsrun: /src/shop/.nsrun.conf:3: unknown key 'timout'; the nearest known key is 'timeout'
```

# SEE ALSO

*nsrun*(1), *nsrun-review*(1), *nsrun-blame*(7), *glob*(7)
