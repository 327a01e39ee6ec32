nsrun-review(1)

# NAME

nsrun-review - see what leaks across many runs, and record it as known debt

# SYNOPSIS

*nsrun review* [*--json*|*--markdown*] [*--verbose*] [*--check*] [_HISTORY_...]

*nsrun allow* *--all*|*--prune* [*--reason* _TEXT_] [*--dry-run*] [_HISTORY_...]

*nsrun allow* *--suite* _LABEL_ [*--process*] [*--reason* _TEXT_] _GLOB_

*nsrun decline* *--suite* _LABEL_ [*--process*] [*--history* _FILE_] [*--reason* _TEXT_] _GLOB_

# EXAMPLES

```
nsrun --blame --history runs.jsonl pytest   # collect a run
nsrun review runs.jsonl                     # see what leaks
nsrun allow --all runs.jsonl                # accept that much, and no more
nsrun allow --prune runs.jsonl              # later: accept less
```

# DESCRIPTION

A _HISTORY_ is a file that *--history* of *nsrun*(1) wrote, or - for stdin. The
default is the setting of that option. Name the files of all shards, in any order.
*--suite* narrows any of these commands to one suite.

*review* starts with a line for each suite. It gives the number of open findings,
the sum of the known debt, and the median time and memory of a run. The ten worst
findings follow, then the tests that leak most, and the lines of the config file
that are no longer needed. *--verbose* shows up to 1,000 of each, and also what is
allowed or has gone. *--markdown* writes the tables of a job summary.

*allow --all* raises the known debt until no finding is open. *allow --prune*
lowers it to what the latest runs left, and drops the lines that reach zero.
*nsrun.conf*(5) describes those lines, and how the file is edited.

*allow* with a pattern adds an *allow* line, which lets any number pass.

*decline* records in a history that a leak is a bug which must not become debt.
*allow --all* then leaves it out and *--check* passes it, but it still fails a run.

# FINDINGS

A finding is the leaks of one kind in one suite that share a pattern. Paths are
grouped by their name with its random parts folded, processes by their program and
script, denied writes by the *--write* that would grant them, and blocked network
calls by their address. Those last two are never debt.

A finding has one of the following states. A _rerun_ is a later run of the same
tests; see *RERUNS AND SHARDS*.

*open*
	A run left more of it than the known debt covers, and it has not yet stayed away
	for three reruns.

*debt*
	It stays within the known debt.

*stale*
	It seems to be fixed, since it has stayed away for three reruns of each run that
	left it.

*declined*
	It would be open or stale, but *decline* has marked it as a bug to fix.

*allowed*
	An *allow* line covers it, in a config file or in the latest run.

A run that was cut short, by a timeout, a signal to nsrun, lack of memory or
nsrun's own death, had no chance to clean up. It counts for the suite's time and
memory, and for nothing else.

## Patterns

*upload-a8Kq2x* and *tmp.1234* become *upload-\** and *tmp.\**
	A random part after a fixed word and a separator is a star.

*go-build123456* and *tmpk3j_x9ab* become *go-build[0-9]\** and *tmp????????*
	Without a separator, the pattern stays narrower.

*a8Kq2x.json* becomes *??????.json*
	Without a fixed word in front, there is no star.

*cache-qwerty* and then *cache-zxcvbn* become *cache-\**
	What looks like a word is random if it is new in each of two runs of the same
	tests, or of any three runs. So are three short hexadecimal names.

*python-3* in several runs stays *python-3*
	A name that comes back unchanged is not random.

## Whose leak it is

With *--blame*, *allow --all* ties each leak to its test, with these exceptions:

- A leak from a shared fixture, a hook or an import is *in shared code*.
- A leak whose test differs between runs of the same tests is tied to no test. It
  is *per worker* if each process left the same number from that line of code.
- A leak that no test is known for is treated in the same way.

Where one label covers many programs and only some of them leave a pattern, a leak
that would get a plain count is recorded *under* its program.

Debt that is tied to no test stays so. To tie it to tests again, delete its line
and record it anew from runs with *--blame*.

# RERUNS AND SHARDS

One label may cover many commands. So a later run shows that a leak has gone only
if it is a _rerun_ of the run that left it:

- It had the same program, options and other arguments, in any order, and the same
  working directory. Paths count from the root of the repository. A number after
  an option, as in *-n 4*, is left out, as are Go's build directory and the hash in
  the name of a cargo test.
- It ended by itself, with that gate on and at least the same private areas.
- Its report lists or groups all that it left.
- It passed, or both failed. A failure may come before the test that leaks.

Commands that differ only in arguments other than options are _shards_, such as
*pytest a.py b.py* and *pytest c.py*. The value of an option whose name has shard,
group, split, partition, chunk or node in it is such an argument too. A shard has
had a rerun once each argument that sets it apart has been run again, in whichever
shard. Debt that is tied to no test is the sum over the shards, so it holds for any
split. Shards that differ only in a variable look like reruns of one another, so
give each an argument or a *--suite* label of its own.

A finding whose command never runs again stays open until you drop that part of
the history.

*allow --prune* keeps debt that the history cannot judge, and says why:

- The history lacks a passing run of a command in a *debt-command* line, or has
  fewer shards of it. The line of a test that the history has seen leak is judged
  all the same.
- A path outside was there before one of the last three runs, or one that the
  suite changes was missing. The suite may only have left it alone for that reason.
  Put it back as it was, and run again. For the same reason, a finding does not go
  stale while its path is still there.

# ALLOW LINES

*review* also tells which *allow* lines of the config file are still needed:

*used*
	The line has allowed a leak, and that leak has not yet stayed away for three
	reruns.

*stale*
	The leak that the line allowed has not come back in three reruns.

*unused*
	The line has never allowed anything, although it was in force in a run that ended
	by itself with that gate on.

*unknown*
	The history cannot tell. It has no such run, or a command that once left this leak
	has not been run again.

*shared*
	It is unused or stale here, but it is in *[defaults]* and another suite uses it.

Lines of debt have the first four of these, and the text calls one *too high* if the
latest runs need less.

# JSON

*review --json* prints one object. What the history cannot tell is null. Text that
is not UTF-8 has its true bytes in a twin key that ends in *\_hex*.

*schema*, *config*
	1, and the config file that was read.

*skipped*
	Counts of lines: *unreadable* (not valid JSON, or no record), *later_version*,
	and *duplicate* (the same suite, id and start again).

*suites*
	A list. Each has *suite*, *runs*, *cut_short_runs*, *first_run*, *last_run* and
	the keys below.

*usage*
	*wall_s*, *cpu_s* and *memory_peak_bytes*, each with *runs*, *median*, *p95* and
	*max*; and *timeout_runs* and *oom_runs*.

*files*, *processes*, *outside*, *changed*, *denied*, *blocked*
	Each is an object for one kind of leak. *scanned_runs* counts the runs that looked
	for this kind, and *cut_runs* those that listed only some of it.
	*ungrouped* counts the leaks beyond the limit on patterns, and *unlisted* those
	that a report gave no origin. *findings* lists up to 1,000 of *finding_count*.

*tests*, *test_count*
	Up to 1,000 tests, each as *test* and *count*, the worst first. They count the
	leaks that are still to fix: open, declined or known debt. Those of shared code
	belong to no test.

*allow*, *allow_process*
	The allow lines and the debt: *pattern*, *status*, *debt*, *file*, *line*,
	*in_defaults* (the section), *finished_runs*, *matched_runs* and *last_matched*.
	Debt also has its *ceiling*, the count that is *needed*, its *scope* (run, worker,
	shared, program or test), and as its *owner* that program or test.

## A finding

*status*, *debt*, *stale*
	A finding within its debt has the status allowed, and *debt* is true. *stale*
	may also be true of a declined one.

*count*, *most_in_a_run*, *excess*, *runs*, *first_seen*, *last_seen*
	*excess* is the most that one run left beyond the debt.

*examples*
	The four lowest and the four highest names or command lines.

*test_count*, *tests*, *places*, *commands*
	Up to ten of each that made it. A *test* or a *place* comes with its *count*.

*allowed_by*, *declined*
	The pattern that covers it; and the decision's *pattern*, *decided* and *reason*.

*allow_command*, *decline_command*
	The first is null for a pattern with no fixed word of its own, such as *tmp.\**.
	To allow that would hide the leaks of almost any program.

A path also has *pattern*, *area*, *type* and *max_bytes*. A process has *program*,
which is its pattern. A denied write has *write*, and the *option* to add to the run.
A blocked network call has its *address*, which *decline* takes as a pattern.

## The decision record

*decline* appends one line, unless that file has the suite's decision on that
pattern already. It creates a missing file, and follows no symbolic link. To take a
decision back, delete its line.

```
{"schema": 1, "decision": "decline", "suite": "unit", "pattern": "upload-*",
 "decided": "2026-12-25T10:43:28Z", "reason": "close the spool file"}
```

A program can tell it from a report by the key *decision*. *reason* may be null.
With *--process*, the line also has *"process": true*.

# EXIT STATUS

*0*
	Whatever was found, without *--check*.

*1*
	*review --check* found an open finding.

*64*
	Bad usage or input, or a history without a run for *--check*, *--all* or
	*--prune*. For *--check*, a run counts only if it had a gate on and was not cut
	short.

*70*
	jansson cannot be loaded.

*74*
	A write failed.

*78*
	*review --check* found no open finding, but a run was in doubt whether it had seen
	all leaks outside the scratch, and no rerun has settled that. The suite's state is
	then *unknown*. *nsrun-blame*(7) lists the causes.

# LIMITS

A line of a history that is longer than 4 MiB is skipped, and counted as
unreadable. Beyond 100,000 patterns in one review, leaks with a new pattern are only
counted. Memory grows with the number of runs and of the leaks that they list.

# SEE ALSO

*nsrun*(1), *nsrun.conf*(5), *nsrun-report*(5)
