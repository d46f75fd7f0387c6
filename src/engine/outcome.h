#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "platform/file_info.h"
#include "domain/reading.h"

namespace blobcheck::engine {

// One file, and the digest that it should have.
struct Target {
  enum class Purpose : std::uint8_t {
    judge,       // A blob of the store.
    judge_anew,  // The same, but never on a stamp's word.
    probe,       // Any other file: it gets no stamp, and a wrong digest is not confirmed.
  };
  std::string path;  // Relative to the store, or absolute.
  Digest digest;
  Purpose purpose = Purpose::judge;
};

// What became of looking at one target.
struct Outcome {
  enum class Status : std::uint8_t {
    not_reached,
    verified,
    unchanged,
    absent,
    not_a_file,
    wrong,
    unreadable,
    unstable,
  };
  Status status = Status::not_reached;
  int error = 0;  // The errno of what is unreadable.
  platform::FileInfo info;
  // For what rests on an earlier run: when that run read the file. Otherwise 0.
  std::int64_t since_ns = 0;
  std::string detail;  // Why it is unstable, or what is known of one not reached.
  // For what is wrong.
  std::shared_ptr<const Evidence> evidence;

  [[nodiscard]] bool is_sound() const {
    return status == Status::verified || status == Status::unchanged;
  }
};

}  // namespace blobcheck::engine
