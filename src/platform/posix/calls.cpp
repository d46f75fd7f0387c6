#include "platform/posix/calls.h"

#include <algorithm>
#include <array>
#include <system_error>

#include "platform/posix/extensions.h"

namespace blobcheck::platform {
namespace {

struct Meaning {
  int code;
  ErrorKind kind;
};

// The first of each kind is its usual error.
constexpr auto kMeanings = std::to_array<Meaning>({
    {ENOENT, ErrorKind::absent},
    {EACCES, ErrorKind::denied},
    {EPERM, ErrorKind::not_permitted},
    // We wait for no lock, so it is macOS's answer for an evicted file, or a guest's that shares
    // one.
    {EDEADLK, ErrorKind::placeholder},
    {EIO, ErrorKind::device_fault},
    {ENOSPC, ErrorKind::no_space},
    {EDQUOT, ErrorKind::no_space},
    {EEXIST, ErrorKind::exists},
    {EINVAL, ErrorKind::other},
});

}  // namespace

SystemError error_of(int code) {
  const auto* const known = std::ranges::find(kMeanings, code, &Meaning::code);
  const char* const name = errno_name(code);
  const ErrorKind kind = known != kMeanings.end() ? known->kind : ErrorKind::other;
  return {.kind = kind,
          .name = name != nullptr ? name : std::to_string(code),
          .text = explain_error(kind, std::generic_category().message(code))};
}

bool is_unsupported(int code) {
  return std::ranges::count(std::array{ENOTSUP, EOPNOTSUPP}, code) > 0;
}

SystemError usual_error(ErrorKind kind) {
  const auto* const known = std::ranges::find(kMeanings, kind, &Meaning::kind);
  return error_of(known != kMeanings.end() ? known->code : EINVAL);
}

}  // namespace blobcheck::platform
