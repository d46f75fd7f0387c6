#include "platform/writers.h"

#include <fcntl.h>

#include <csignal>

#include "platform/posix/calls.h"

namespace blobcheck::platform {

// A read lease is refused while there is a writer. One that comes in the instant that we hold it
// makes the system send a signal, so we ask for one that does nothing.
Writers writers_of(const File& opened_to_read) {
  const int descriptor = descriptor_of(opened_to_read);
  if (fcntl(descriptor, F_SETSIG, SIGURG) != 0) {
    return Writers::unknown;
  }
  if (fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0) {
    return errno == EAGAIN ? Writers::some : Writers::unknown;
  }
  fcntl(descriptor, F_SETLEASE, F_UNLCK);
  return Writers::none;
}

Writers writers_of(const Path& path) {
  try {
    return writers_of(File::open_to_read(path));
  } catch (const Error&) {
    return Writers::unknown;
  }
}

}  // namespace blobcheck::platform
