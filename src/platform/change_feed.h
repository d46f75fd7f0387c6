#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/path.h"

namespace blobcheck::platform {

// The same for every path that leads to one directory or file.
enum class WatchId : std::int32_t { none = -1 };

struct Change {
  enum class Kind : std::uint8_t {
    written,
    closed,  // By a writer.
    new_directory,
    other,  // It came, went, or got other times or rights.
    lost,   // Anything may have changed: the queue overflowed, or a mount came or went.
  };

  Kind kind = Kind::other;
  WatchId watch = WatchId::none;
  std::string name;  // Empty for what is watched itself.
};

// The system's notifications of changes to files. One thread waits, and any may do the rest.
class ChangeFeed {
 public:
  enum class Detail : std::uint8_t { names, content };

  ChangeFeed();
  ChangeFeed(const ChangeFeed&) = delete;
  ChangeFeed& operator=(const ChangeFeed&) = delete;
  ~ChangeFeed();

  // A file, or the entries of a directory. Throws Error, which is `no_space` at the system's limit.
  WatchId add(const Path& path, Detail detail);
  void remove(WatchId watch);

  // Until there are changes, that time has passed, or `wake` is called. It touches no file.
  std::vector<Change> wait(std::chrono::milliseconds longest);
  void wake();

 private:
  struct Handles;

  std::unique_ptr<Handles> handles_;
};

}  // namespace blobcheck::platform
