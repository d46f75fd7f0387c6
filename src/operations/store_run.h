#pragma once

#include "advice/advice.h"
#include "operations/store_job.h"
#include "repair/options.h"

// What a check and a repair have in common.
namespace blobcheck::operations {

// Finds the stores, and does the work on each. Throws BadRequest for a model that no store has.
Report run_on_stores(const Runtime& runtime, Supervisor& supervisor, const Request& request,
                     const StoreWork& work);

void name_this_machine(Report& report, const Request& request);

// What advised commands must repeat of the request.
advice::Invocation invocation_of(const Request& request);

}  // namespace blobcheck::operations
