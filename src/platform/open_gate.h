#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "platform/file.h"

namespace blobcheck::platform {

// An open that waits for our answer.
struct WaitingOpen {
  File file;
  std::int64_t pid = 0;  // 0 for a process that we cannot see.

  [[nodiscard]] bool is_by_this_process() const;
  [[nodiscard]] bool is_by_blobcheck() const;
  // It leads to the file whatever becomes of its names, until the open is answered.
  [[nodiscard]] Path lasting_path() const;
  // The path by which the file was reached, with symlinks resolved, as the opener's mounts spell
  // it.
  [[nodiscard]] Path path() const;
  // When the file was created, in nanoseconds since 1970. 0 if the file system does not record it.
  [[nodiscard]] std::int64_t birth_ns() const;
  // Whether nothing has happened to the file since it was made, less than that long ago.
  [[nodiscard]] bool is_newer_than(std::chrono::nanoseconds age) const;
};

// Holds the opens of chosen files until they are answered. One thread takes and answers them, and
// must open no such file itself. Any thread may do the rest.
class OpenGate {
 public:
  // Throws Failure without the privilege, and otherwise gives that up. That holds only for threads
  // that start later.
  OpenGate();
  OpenGate(const OpenGate&) = delete;
  OpenGate& operator=(const OpenGate&) = delete;
  ~OpenGate();

  // A file, or the files in a directory. Throws Error.
  void cover(const Path& path);

  // Nothing once that time has passed, or `wake` was called.
  std::optional<WaitingOpen> next(std::chrono::milliseconds longest);
  void answer(const WaitingOpen& open, bool may_go_ahead);
  void wake();
  // From then on every open goes ahead, also those that wait.
  void lift();

 private:
  struct Handles;

  std::unique_ptr<Handles> handles_;
};

// Lets a guard in another process know this one, whatever its program's file is called.
void name_process_blobcheck();

}  // namespace blobcheck::platform
