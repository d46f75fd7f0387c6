#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include "platform/posix/calls.h"

namespace blobcheck::platform {

// Lets one thread end another's poll(2).
class AlarmBell {
 public:
  AlarmBell()
      : file_(adopt(checked(Operation::create, kName,
                            [] { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }),
                    kName)) {}

  [[nodiscard]] pollfd to_poll() const { return {descriptor_of(file_), POLLIN, 0}; }
  void ring() const { eventfd_write(descriptor_of(file_), 1); }
  void silence() const {
    eventfd_t rings = 0;
    eventfd_read(descriptor_of(file_), &rings);
  }

 private:
  static constexpr const char* kName = "an event counter";

  File file_;
};

}  // namespace blobcheck::platform
