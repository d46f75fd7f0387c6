#pragma once

#include <string>
#include <vector>

namespace blobcheck {

// One step for the user to take.
struct Advice {
  std::vector<std::string> command;
  std::string note;

  bool operator==(const Advice&) const = default;
};

}  // namespace blobcheck
