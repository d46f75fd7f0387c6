#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace blobcheck {

// One thing for the user to do.
struct Step {
  // In the order in which steps are taken.
  enum class Purpose : std::uint8_t {
    repair,      // It repairs this store, and nothing may follow it.
    quarantine,  // It moves the damaged files aside.
    prepare,     // It clears away what would keep the application from fetching.
    refetch,     // The application gets the bytes again.
    tidy,        // It moves away a file that does not belong.
    recheck,     // No damage is known, and another check would tell more.
  };

  Purpose purpose = Purpose::refetch;
  std::vector<std::string> command;
  std::string note;

  bool operator==(const Step&) const = default;
};

// Makes one course of action of steps from any parts of a store, whatever order they come in.
void order_advice(std::vector<Step>& steps);

}  // namespace blobcheck
