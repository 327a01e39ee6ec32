/* Carries out one case: its control, then its trial. */
#pragma once

#include "src/doctor/cases.h"
#include "src/doctor/judge.h"

Evidence experiment(Site *site, const Host *host, const Case *subject);
