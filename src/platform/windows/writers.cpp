#include "platform/writers.h"

#include "platform/windows/opening.h"

namespace blobcheck::platform {
namespace {

// This is refused while there is a writer. One that comes in the instant that we have it open is
// refused instead.
constexpr How kWithoutWriters{.access = FILE_READ_DATA,
                              .sharing = FILE_SHARE_READ | FILE_SHARE_DELETE};

Writers writers_given(const Opened& opened) {
  if (opened) {
    return Writers::none;
  }
  return opened.code == ERROR_SHARING_VIOLATION ? Writers::some : Writers::unknown;
}

}  // namespace

Writers writers_of(const File& opened_to_read) {
  return writers_given(reopen(opened_to_read, kWithoutWriters));
}

Writers writers_of(const Path& path) {
  return writers_given(open_path(path, kWithoutWriters));
}

}  // namespace blobcheck::platform
