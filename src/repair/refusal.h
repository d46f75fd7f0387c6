#pragma once

#include "base/stop_condition.h"
#include "domain/failure.h"
#include "domain/messages/repair.h"
#include "platform/error.h"
#include "platform/writers.h"

namespace blobcheck::repair {

// Says why something was left as it is.
class Refusal : public Failure {
 public:
  using Failure::Failure;
};

// Comes before each change to a store, since nobody would hear of one that is made too late.
inline void refuse_if_given_up(const StopCondition& stop) {
  if (stop.is_given_up()) {
    throw Refusal(about_repair::Plain::stopped);
  }
}

// What a program goes on to write to a file that was replaced would be lost.
inline void require_no_writer(const Path& path) {
  if (platform::writers_of(path) == platform::Writers::some) {
    throw platform::Error(
        Verbatim{
            fmt::format("a program has {} open for writing; try again when it has finished", path)},
        platform::usual_error(ErrorKind::in_use));
  }
}

}  // namespace blobcheck::repair
