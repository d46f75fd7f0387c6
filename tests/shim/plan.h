// A library for LD_PRELOAD that logs a program's calls on the files below one directory, and spoils
// one of them. tests/e2e/support/shim.py drives it, through these variables:
//
//   SHIM_DIRECTORY  calls on other files pass unseen
//   SHIM_LOG     gets a line for each call: its kind, 1 if it was spoilt, and its path, with tabs
//   SHIM_CALL    the kind of call to spoil, such as `read`
//   SHIM_FIRST, SHIM_LAST  which calls of that kind, counted from 0
//   SHIM_EFFECT  an errno's number, `short`, `garble`, `kill` or `pause`
//   SHIM_APPLE_FAT  if set, the files behave as on a FAT volume under macOS (apple_fat.h)
//   SHIM_EVICTED    a file whose reads fail, as those of a cloud placeholder do under macOS

#pragma once

#include <string>
#include <string_view>

namespace blobcheck::shim {

struct Effect {
  int error = 0;
  bool is_short = false;
  bool garbles = false;
};

std::string_view setting(const char* name);
std::string watched_directory();
bool is_evicted(const std::string& path);
std::string path_of(int descriptor);
std::string path_of(int directory, const char* name);

// Logs a call, and says what is to become of it. May kill or stop the process instead.
Effect announce(std::string_view call, const std::string& path);

}  // namespace blobcheck::shim
