#pragma once

#include <vector>

#include "stores/store.h"

namespace blobcheck::stores {

struct CheckedStore {
  Store store;
  std::string kind;       // As its inventory has it.
  bool is_empty = false;  // The models that the user has in mind are then probably somewhere else.
};

// For each of the stores that a run covers, the `not-checked` notices for what lies in and around
// it and is none of them. Nothing is reported twice.
std::vector<std::vector<Finding>> skipped_path_notices(const std::vector<CheckedStore>& checked,
                                                       const StopCondition& stop);

std::string message_about(const SkippedPath& skipped, const StopCondition& stop = {});

// What stands for those notices where the search never came back. Touches no file.
Finding unfinished_search_notice(const Path& root);

}  // namespace blobcheck::stores
