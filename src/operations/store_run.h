#pragma once

#include <functional>

#include "cli/options.h"
#include "domain/report.h"
#include "repair/advice.h"
#include "verify/checker.h"

namespace blobcheck::cli {

// What a command does with one store, given a checker that has not read a blob yet.
using StoreWork = std::function<StoreReport(verify::Checker&)>;

// Finds the stores, sets up the engine and the state, and does `work` on each store in turn.
// Throws UsageError for a model that no store has.
Report audit_stores(const Options& options, const StoreWork& work);

// What advised commands must repeat of this command line.
repair::Invocation invocation_of(const Options& options);

}  // namespace blobcheck::cli
