#pragma once

#include <string>
#include <vector>

#include "domain/report.h"

// Which parts count in a merge, and what is remembered of the others.
namespace blobcheck::report {

// Takes the parts with one host and path. Removes those that later ones replace, and records them
// in `replaced`. Leaves both lists in an order that depends only on what they hold.
void keep_latest(std::vector<StoreReport>& parts, std::vector<ReplacedPart>& replaced);

// Whether a machine or a kind is the known one, or was not given.
inline bool may_be(const std::string& given, const std::string& known) {
  return given.empty() || given == known;
}

}  // namespace blobcheck::report
