/* Where a symbolic link may point in a copy of its tree. Tools that upload a copy follow its links,
 * so one that led out of it would publish the host's files. */
#pragma once

typedef struct {
    int top;          /* the directory that is copied */
    const char *path; /* its absolute path, as the suite knew it */
} LinkTree;

/* `link` is a path beneath the top, and `target` is what it holds. Returns a relative target that
 * leads to the same place in the copy, allocated, or NULL if that place is outside the tree.
 *
 * The result has its ".." steps only at the start, and no more of them than the link is deep. So no
 * chain of such links can leave the copy, whatever the links on the way are. */
char *link_target_in_copy(const LinkTree *tree, const char *link, const char *target);
