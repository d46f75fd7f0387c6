#pragma once

// In this order, or windows.h would define a few of the status codes itself.
// clang-format off
#define WIN32_NO_STATUS
#include <windows.h>
#undef WIN32_NO_STATUS
#include <ntstatus.h>
#include <winioctl.h>
#include <winternl.h>
// clang-format on

#include <boost/nowide/convert.hpp>
#include <string>

#include "platform/error.h"
#include "platform/file.h"

// MinGW's headers lack these.
#ifndef ERROR_DIRECTORY_NOT_SUPPORTED
#define ERROR_DATA_CHECKSUM_ERROR 323L
#define ERROR_DIRECTORY_NOT_SUPPORTED 336L
#define ERROR_DEVICE_HARDWARE_ERROR 483L
#define ERROR_DISK_QUOTA_EXCEEDED 1295L
#endif

// How the files of this directory make system calls.
namespace blobcheck::platform {

using boost::nowide::narrow;
using boost::nowide::widen;

// ERROR_SUCCESS, or one of Win32's errors.
using Code = DWORD;

SystemError error_of(Code code);
// Keeps apart some causes that Win32 would all give as ERROR_ACCESS_DENIED.
Code code_of_status(NTSTATUS status);

// Of a Win32 call that has just given this answer.
inline Code code_of_call(BOOL succeeded) {
  return succeeded != FALSE ? ERROR_SUCCESS : GetLastError();
}

bool means_absent(Code code);
bool means_in_use(Code code);
// The system, or this file system, lacks the call.
bool means_unsupported(Code code);

inline void check(Operation operation, const Path& path, Code code) {
  if (code != ERROR_SUCCESS) {
    throw Error(operation, path, error_of(code));
  }
}

inline HANDLE handle_of(const File& file) {
  return reinterpret_cast<HANDLE>(static_cast<std::intptr_t>(file.handle()));
}

// Win32 fails with null or with INVALID_HANDLE_VALUE, and either gives a File that is not open.
inline File adopt(HANDLE handle, Path path) {
  const auto number = static_cast<File::Handle>(reinterpret_cast<std::intptr_t>(handle));
  return {handle != nullptr ? number : File::Handle::none, std::move(path)};
}

inline bool is_open(const File& file) {
  return file.handle() != File::Handle::none;
}

template <typename Facts>
Code query(const File& file, FILE_INFO_BY_HANDLE_CLASS kind, Facts& facts) {
  return code_of_call(GetFileInformationByHandleEx(handle_of(file), kind, &facts, sizeof facts));
}

// For the calls that give the length of their text, or the room that they need. Empty on failure.
template <typename Call>
std::wstring text_from(const Call& call) {
  std::wstring text(MAX_PATH, L'\0');
  for (;;) {
    const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
    const bool fits = length < text.size();
    text.resize(fits ? length : length + 1);
    if (fits) {
      return text;
    }
  }
}

}  // namespace blobcheck::platform
