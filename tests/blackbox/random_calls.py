"""
random_calls.py SEED...

The payload of test_outside_property.py. For each seed it makes 60 random calls in the directory of
that name. There are few names, so that calls collide, and many of them fail.
"""

import ctypes
import os
import random
import stat
import sys
from contextlib import suppress

NAMES = "abcd"
CALLS_PER_SEED = 60
AT_FDCWD, RENAME_NOREPLACE, RENAME_EXCHANGE = -100, 1, 2
renameat2 = ctypes.CDLL(None).renameat2


class Caller:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.top = os.path.abspath(seed)
        self.kept_open = []

    def path(self, missing=0.3):
        """One that mostly exists, found by walking down from the top."""
        path = self.top
        for _ in range(4):
            names = sorted(os.listdir(path))
            is_blind = not names or self.random.random() < missing
            path += "/" + self.random.choice(NAMES if is_blind else names)
            if not os.path.isdir(path) or self.random.random() < 0.45:
                break
        return path

    def target(self):
        return self.path(missing=0.7)

    def mkdir(self):
        os.mkdir(self.target())

    def create(self):
        os.close(os.open(self.target(), os.O_CREAT | self.random.choice([0, os.O_EXCL]), 0o644))

    def write(self):
        flags = self.random.choice([os.O_CREAT | os.O_TRUNC, os.O_APPEND, os.O_TRUNC, 0])
        fd = os.open(self.path(), os.O_WRONLY | flags, 0o644)
        os.write(fd, b"x" * self.random.randrange(4))
        os.close(fd)

    def open_for_later(self):
        self.kept_open.append(os.open(self.path(), os.O_RDWR))

    def truncate(self):
        os.truncate(self.path(), self.random.randrange(4))

    def set_times(self):
        os.utime(self.path(), (1, self.random.randrange(1, 3)), follow_symlinks=False)

    def link(self):
        os.link(self.path(), self.target(), follow_symlinks=False)

    def symlink(self):
        """No target has "..", so no call can leave the tree."""
        os.symlink(self.random.choice([self.path(), *NAMES]), self.target())

    def rename(self):
        os.rename(self.path(), self.target())

    def rename_with_flags(self):
        flags = self.random.choice([RENAME_NOREPLACE, RENAME_EXCHANGE, RENAME_EXCHANGE])
        renameat2(AT_FDCWD, self.path().encode(), AT_FDCWD, self.path().encode(), flags)

    def remove(self):
        self.random.choice([os.unlink, os.rmdir])(self.path())

    def remove_tree(self, path=None):
        path = path or self.path()
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            return os.unlink(path)
        for name in sorted(os.listdir(path)):
            self.remove_tree(f"{path}/{name}")
        os.rmdir(path)

    def copy_tree(self, source, target):
        """With the same sizes and times, as by cp -a."""
        status = os.lstat(source)
        if stat.S_ISDIR(status.st_mode):
            os.mkdir(target)
            for name in sorted(os.listdir(source)):
                self.copy_tree(f"{source}/{name}", f"{target}/{name}")
        elif stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink(source), target)
        else:
            with open(target, "wb") as file:
                file.write(b"x" * status.st_size)
        os.utime(target, ns=(1, status.st_mtime_ns), follow_symlinks=False)

    def put_aside_and_copy_back(self):
        path, aside = self.path(), f"{self.top}/aside"
        os.rename(path, aside)
        self.copy_tree(aside, path)
        self.remove_tree(aside)

    def change_mode(self):
        """So that calls fail for a reason that their arguments do not show."""
        path = self.path()
        os.chmod(path, self.random.choice([0o555, 0o755]))

    def run(self):
        calls = [self.mkdir, self.rename] * 3
        calls += [self.create, self.write, self.remove, self.rename_with_flags] * 2
        calls += [self.open_for_later, self.truncate, self.set_times, self.link, self.symlink]
        calls += [self.remove_tree, self.put_aside_and_copy_back, self.change_mode]
        for _ in range(CALLS_PER_SEED):
            with suppress(OSError):
                self.random.choice(calls)()
        for fd in self.kept_open:
            os.write(fd, b"x" * self.random.randrange(2))
            os.close(fd)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        Caller(argument).run()
