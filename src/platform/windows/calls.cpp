#include "platform/windows/calls.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace blobcheck::platform {
namespace {

struct Meaning {
  Code code;
  const char* name;
  ErrorKind kind;
};

// The first of each kind is its usual error.
constexpr auto kMeanings = std::to_array<Meaning>({
    {ERROR_FILE_NOT_FOUND, "ERROR_FILE_NOT_FOUND", ErrorKind::absent},
    {ERROR_PATH_NOT_FOUND, "ERROR_PATH_NOT_FOUND", ErrorKind::absent},
    {ERROR_DELETE_PENDING, "ERROR_DELETE_PENDING", ErrorKind::absent},
    {ERROR_ACCESS_DENIED, "ERROR_ACCESS_DENIED", ErrorKind::denied},
    {ERROR_NETWORK_ACCESS_DENIED, "ERROR_NETWORK_ACCESS_DENIED", ErrorKind::denied},
    {ERROR_PRIVILEGE_NOT_HELD, "ERROR_PRIVILEGE_NOT_HELD", ErrorKind::denied},
    {ERROR_FILE_OFFLINE, "ERROR_FILE_OFFLINE", ErrorKind::placeholder},
    {ERROR_IO_DEVICE, "ERROR_IO_DEVICE", ErrorKind::device_fault},
    {ERROR_CRC, "ERROR_CRC", ErrorKind::device_fault},
    {ERROR_SECTOR_NOT_FOUND, "ERROR_SECTOR_NOT_FOUND", ErrorKind::device_fault},
    {ERROR_READ_FAULT, "ERROR_READ_FAULT", ErrorKind::device_fault},
    {ERROR_WRITE_FAULT, "ERROR_WRITE_FAULT", ErrorKind::device_fault},
    {ERROR_DATA_CHECKSUM_ERROR, "ERROR_DATA_CHECKSUM_ERROR", ErrorKind::device_fault},
    {ERROR_DEVICE_HARDWARE_ERROR, "ERROR_DEVICE_HARDWARE_ERROR", ErrorKind::device_fault},
    {ERROR_DISK_FULL, "ERROR_DISK_FULL", ErrorKind::no_space},
    {ERROR_HANDLE_DISK_FULL, "ERROR_HANDLE_DISK_FULL", ErrorKind::no_space},
    {ERROR_DISK_QUOTA_EXCEEDED, "ERROR_DISK_QUOTA_EXCEEDED", ErrorKind::no_space},
    {ERROR_ALREADY_EXISTS, "ERROR_ALREADY_EXISTS", ErrorKind::exists},
    {ERROR_FILE_EXISTS, "ERROR_FILE_EXISTS", ErrorKind::exists},
    {ERROR_SHARING_VIOLATION, "ERROR_SHARING_VIOLATION", ErrorKind::in_use},
    {ERROR_LOCK_VIOLATION, "ERROR_LOCK_VIOLATION", ErrorKind::in_use},
    {ERROR_USER_MAPPED_FILE, "ERROR_USER_MAPPED_FILE", ErrorKind::in_use},
    {ERROR_INVALID_PARAMETER, "ERROR_INVALID_PARAMETER", ErrorKind::other},
    {ERROR_INVALID_NAME, "ERROR_INVALID_NAME", ErrorKind::other},
    {ERROR_NOT_READY, "ERROR_NOT_READY", ErrorKind::other},
    {ERROR_NOT_SUPPORTED, "ERROR_NOT_SUPPORTED", ErrorKind::other},
    {ERROR_FILE_CORRUPT, "ERROR_FILE_CORRUPT", ErrorKind::other},
    {ERROR_WRITE_PROTECT, "ERROR_WRITE_PROTECT", ErrorKind::other},
});

ErrorKind kind_of_code(Code code) {
  const auto* const known = std::ranges::find(kMeanings, code, &Meaning::code);
  return known != kMeanings.end() ? known->kind : ErrorKind::other;
}

// Without its full stop, since it goes into sentences of ours.
std::string words_of_code(Code code) {
  std::array<wchar_t, 1024> words{};
  FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, code, 0, words.data(), words.size(), nullptr);
  std::string text(trimmed(narrow(words.data())));
  if (text.ends_with('.')) {
    text.pop_back();
  }
  return text.empty() ? fmt::format("Windows error {}", code) : text;
}

}  // namespace

SystemError error_of(Code code) {
  const auto* const known = std::ranges::find(kMeanings, code, &Meaning::code);
  return {.kind = kind_of_code(code),
          .name = known != kMeanings.end() ? known->name : std::to_string(code),
          .text = explain_error(kind_of_code(code), words_of_code(code))};
}

SystemError usual_error(ErrorKind kind) {
  const auto* const known = std::ranges::find(kMeanings, kind, &Meaning::kind);
  return error_of(known != kMeanings.end() ? known->code : ERROR_INVALID_PARAMETER);
}

Code code_of_status(NTSTATUS status) {
  switch (status) {
    case STATUS_DELETE_PENDING:
    case STATUS_FILE_DELETED:
      return ERROR_DELETE_PENDING;
    case STATUS_CANNOT_DELETE:  // Or it is read-only, which we never let stand in the way.
      return ERROR_USER_MAPPED_FILE;
    case STATUS_FILE_IS_A_DIRECTORY:
      return ERROR_DIRECTORY_NOT_SUPPORTED;
    default:
      return NT_SUCCESS(status) ? ERROR_SUCCESS : RtlNtStatusToDosError(status);
  }
}

bool means_absent(Code code) {
  return kind_of_code(code) == ErrorKind::absent;
}

bool means_in_use(Code code) {
  return kind_of_code(code) == ErrorKind::in_use;
}

bool means_unsupported(Code code) {
  return code == ERROR_NOT_SUPPORTED || code == ERROR_INVALID_FUNCTION ||
         code == ERROR_INVALID_PARAMETER || code == ERROR_CALL_NOT_IMPLEMENTED;
}

}  // namespace blobcheck::platform
