/* HotSpot, the JVM of OpenJDK and of most other builds of Java, with JUnit. */
#pragma once

#include "src/runtimes/runtime.h"

extern const Runtime jvm_runtime;
