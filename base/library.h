/* Shared libraries, loaded on first use: linking them all would cost a plain run more than its
 * isolation does.
 *
 * A user lists the functions it needs in a macro and gets a struct of correctly typed pointers:
 *
 *     #define FUNCTIONS(F) F(mnt_new_table) F(mnt_unref_table)
 *     static struct { FUNCTIONS(LIBRARY_POINTER) } mnt;
 *     static const char *const names[] = {FUNCTIONS(LIBRARY_NAME)};
 *     ... LIBRARY_LOAD("libmount.so.1", names, mnt, error) ... mnt.mnt_new_table() ... */
#pragma once

#include "base/error.h"

#define LIBRARY_POINTER(function) __typeof__(function) *(function);
#define LIBRARY_NAME(function) #function,
#define LIBRARY_LOAD(soname, names, pointers, error)                                               \
    library_load(soname, names, COUNT_OF(names), &(pointers), error)

/* Fills `pointers` with `count` function pointers, unless it is filled already. */
int library_load(const char *soname, const char *const *names, size_t count, void *pointers,
                 Error *error);
