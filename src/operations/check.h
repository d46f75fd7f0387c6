#pragma once

#include "advice/advice.h"
#include "operations/call.h"
#include "operations/request.h"
#include "operations/runtime.h"

namespace blobcheck::operations {

// All three throw BadRequest for a model that no store has.

Report check(const Runtime& runtime, const Request& request, const Call& call = {});
// Also throws it for a source that does not exist.
Report repair(const Runtime& runtime, const Request& request, const Call& call = {});
// A check that then keeps what it takes to repair.
Report protect(const Runtime& runtime, const Request& request, const Call& call = {});

void name_this_machine(Report& report, const Request& request);

// What advised commands must repeat of the request.
advice::Invocation invocation_of(const Request& request);

}  // namespace blobcheck::operations
