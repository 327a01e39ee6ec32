nsrun.conf(5)

# NAME

nsrun.conf - settings for the test suites of a repository

# SYNOPSIS

_.nsrun.conf_

# DESCRIPTION

The file holds options of *nsrun*(1), for all suites or for one.

```
[defaults]
timeout = 20m

[suite integration]
memory = 2G
allow = chrome-*   ; the driver's profile
```

A flag beats the environment, which beats the suite's section, which beats
*[defaults]*. Repeatable options add up across all four. *nsrun --verbose* says
where each setting came from.

# LOCATION

nsrun looks for _.nsrun.conf_ from the working directory up to the root of the
repository, which is the nearest directory with a _.git_, and reads only the
first that it finds. Outside a repository it looks in the working directory
alone.

A file found this way must be a regular file that belongs to the caller or to
root. *--config* _FILE_ names a file, whoever owns it, and *--no-config* reads
none.

# SYNTAX

Each line is blank, a comment, a section header or a setting. No line continues
on the next.

*[defaults]*
	Starts the settings for every suite.

*[suite* _LABEL_*]*
	Starts the settings for *--suite* _LABEL_. The label's case matters. A
	section may appear more than once.

_KEY_ *=* _VALUE_
	_KEY_ is any option of a run without its dashes, except *suite*, *config*,
	*no-config*, *help* and *version*. _VALUE_ is what the flag takes, and *0*
	or *1* for a switch. A repeatable option takes one value a line. Any other
	key may stand twice in a section only with the same value.

*;* _COMMENT_, *#* _COMMENT_
	On a line of its own, or after a space.

Single or double quotes around a whole value are dropped, and nothing between
them is special. A value needs them if it starts with a quote, starts or ends
with a space, or has a *;* or *#* at either end or beside a space. So does a
pattern or repeatable path with a comma, which would look like a list. There are
no escapes and no variables.

A relative path is relative to the file's directory, and a leading *~/* stands
for *$HOME*.

A UTF-8 byte order mark, CRLF or CR line ends, indentation, no-break spaces and
the case of keys make no difference. The file may be up to 1 MiB long.

# PATTERNS

The value of *allow* is matched against the last component of a leaked name by
*fnmatch*(3), byte by byte and with no flags: *\** and *?* match a leading dot
too, and a backslash quotes the next character. A pattern cannot contain a
slash.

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

To remove a line, edit the file. *nsrun review* tells which lines no longer
match anything.

# DIAGNOSTICS

Every line is checked, whichever suite runs. A mistake ends nsrun with status 64
before anything is started:

```
nsrun: /src/app/.nsrun.conf:2: unknown key 'timout'; the nearest known key is 'timeout'
```

# SEE ALSO

*nsrun*(1), *glob*(7), and _docs/adoption.md_ in the source for *nsrun review*
and *nsrun decline*.
