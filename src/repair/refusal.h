#pragma once

#include "base/stop_condition.h"
#include "base/units.h"
#include "domain/failure.h"
#include "domain/finding.h"
#include "platform/error.h"
#include "platform/writers.h"

namespace blobcheck::repair {

// Says why something was left as it is.
class Refusal : public Failure {
 public:
  explicit Refusal(std::string message, RepairFailure cause = RepairFailure::other)
      : Failure(std::move(message)), cause_(cause) {}
  [[nodiscard]] RepairFailure cause() const { return cause_; }

 private:
  RepairFailure cause_;
};

constexpr const char* kStoppedMessage = "the run was stopped";
constexpr const char* kRepairStoppedMessage =
    "the run was stopped; the next repair continues from here";

inline Refusal changed_after_check() {
  return Refusal("it changed after it was checked; check again", RepairFailure::temporary);
}

inline Refusal locked_by_another(const Path& directory) {
  return Refusal(
      fmt::format("another blobcheck is changing {}; try again when it has finished", directory),
      RepairFailure::temporary);
}

inline Refusal read_back_differs(const Path& file) {
  return Refusal(fmt::format("{} did not read back as it was written; check the disk", file));
}

inline std::string not_enough_space(const Path& directory, std::uint64_t needed,
                                    std::uint64_t free) {
  return fmt::format("there is not enough space on the disk of {}: {} is needed, and {} is free",
                     directory, format_size(needed), format_size(free));
}

// Comes before each change to a store, since nobody would hear of one that is made too late.
inline void refuse_if_given_up(const StopCondition& stop) {
  if (stop.is_given_up()) {
    throw Refusal(kStoppedMessage, RepairFailure::temporary);
  }
}

// What a program goes on to write to a file that was replaced would be lost.
inline void require_no_writer(const Path& path) {
  if (platform::writers_of(path) == platform::Writers::some) {
    throw platform::Error(
        fmt::format("a program has {} open for writing; try again when it has finished", path),
        platform::usual_error(ErrorKind::in_use));
  }
}

}  // namespace blobcheck::repair
