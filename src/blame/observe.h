/* Hands each hooked call to the code that reads its kind. To hook another call, give it a kind and
 * a row in filter.c, a reader that takes a Call (call.h), and a case in observe.c. */
#pragma once

#include "src/blame/hook.h"
#include "src/blame/notebook.h"

HookObserver observe_into(Notebook *notebook);
