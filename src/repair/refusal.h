#pragma once

#include "base/stop_condition.h"
#include "domain/failure.h"
#include "domain/messages/repair.h"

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

}  // namespace blobcheck::repair
