#pragma once

#include <string>
#include <vector>

namespace blobcheck {

// One step for the user to take.
struct Step {
  std::vector<std::string> command;
  std::string note;

  bool operator==(const Step&) const = default;
};

}  // namespace blobcheck
