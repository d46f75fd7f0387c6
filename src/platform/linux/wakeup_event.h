#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include "platform/posix/calls.h"

namespace blobcheck::platform {

// Lets one thread end another's poll(2).
class WakeupEvent {
 public:
  WakeupEvent()
      : file_(adopt(checked(Operation::create, kName,
                            [] { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }),
                    kName)) {}

  [[nodiscard]] pollfd to_poll() const { return {descriptor_of(file_), POLLIN, 0}; }
  void signal() const { eventfd_write(descriptor_of(file_), 1); }
  void clear() const {
    eventfd_t count = 0;
    eventfd_read(descriptor_of(file_), &count);
  }

 private:
  static constexpr const char* kName = "an event counter";

  File file_;
};

}  // namespace blobcheck::platform
