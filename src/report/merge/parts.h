#pragma once

#include <string>
#include <vector>

#include "domain/report.h"

// A part is what one run found in one store: a StoreReport that has its own start time and scope.
namespace blobcheck::report {

// Undoes what a merge did to the stores, if one made this report.
std::vector<StoreReport> parts_of(Report report);

// What a merge adds to a part's notes. `all_models` is the merged report's `only_models`.
void add_merge_notes(StoreReport& store, const std::vector<std::string>& all_models);

}  // namespace blobcheck::report
