#include "platform/error.h"

#include "platform/posix/calls.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

TEST_CASE("an error is known by what it means, and keeps the system's name for it") {
  CHECK(error_of(ENOENT).kind == ErrorKind::absent);
  CHECK(error_of(EACCES).kind == ErrorKind::denied);
  CHECK(error_of(EIO) == SystemError{ErrorKind::device_fault, "EIO", "Input/output error"});
  CHECK(error_of(ENOSPC).kind == ErrorKind::no_space);
  CHECK(error_of(EDQUOT).kind == ErrorKind::no_space);
  CHECK(error_of(EEXIST).kind == ErrorKind::exists);
  CHECK(error_of(EPERM).kind == ErrorKind::not_permitted);
  CHECK(error_of(EDEADLK).kind == ErrorKind::placeholder);
  CHECK(error_of(EXDEV).kind == ErrorKind::other);
  CHECK(error_of(9999).name == "9999");
}

TEST_CASE("Full Disk Access is advised for EPERM on macOS, and for no other error or system") {
  const std::string advice = explain_error(ErrorKind::not_permitted, "No", System::macos);
  CHECK(advice.starts_with("No; "));
  CHECK(advice.find("Full Disk Access") != std::string::npos);
  CHECK(explain_error(ErrorKind::denied, "No", System::macos) == "No");
  CHECK(explain_error(ErrorKind::not_permitted, "No", System::gnu_linux) == "No");
}

TEST_CASE("the usual error of each kind is of that kind") {
  for (const ErrorKind kind :
       {ErrorKind::absent, ErrorKind::denied, ErrorKind::not_permitted, ErrorKind::placeholder,
        ErrorKind::device_fault, ErrorKind::no_space, ErrorKind::exists, ErrorKind::other}) {
    CHECK(usual_error(kind).kind == kind);
  }
}

}  // namespace
}  // namespace blobcheck::platform
