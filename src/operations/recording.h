#pragma once

#include <string>

#include "domain/quarantine.h"
#include "domain/report.h"
#include "operations/request.h"
#include "operations/runtime.h"
#include "operations/supervisor.h"

// Puts what a call found into the history. Both need a state directory, wait only briefly for it,
// and return a warning or nothing.

namespace blobcheck::operations {

std::string record_run(const Runtime& runtime, Supervisor& supervisor, const Request& request,
                       const Report& report);

// What comes back from quarantine was damaged, so its store is no longer known to be clean.
std::string record_restores(const Runtime& runtime, Supervisor& supervisor,
                            const QuarantineReport& report);

}  // namespace blobcheck::operations
