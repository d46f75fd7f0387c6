#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include <string>
#include "base/store_path.h"
#include "domain/reading.h"
#include "platform/file_info.h"

namespace blobcheck::engine {

constexpr const char* kChangedWhileRead = "it changed while it was read";
constexpr const char* kReadsDisagree =
    "two reads of it gave different bytes: suspect this machine's memory, the disk or its cable";

// A read has just failed or given other bytes, so a correct one means that reads disagree.
struct EarlierMisread {
  std::optional<platform::FileInfo> misread;  // Nothing if the read failed.

  [[nodiscard]] bool applies_to(const platform::FileInfo& file) const {
    return !misread || file.is_unchanged(*misread);
  }
};

// Is shown the bytes of a file as the first read passes them, each once.
class ChunkObserver {
 public:
  virtual ~ChunkObserver() = default;
  // Unless this is true, chunks come in any order, and from several threads at once. Only
  // Purpose::scan heeds it.
  [[nodiscard]] virtual bool needs_order() const = 0;
  // Throws platform::Error or FileChanged.
  virtual void take(std::span<const std::byte> chunk, std::uint64_t offset) = 0;
};

// One file, and the digest that it should have.
struct Target {
  enum class Purpose : std::uint8_t {
    judge,       // A blob of the store.
    judge_anew,  // The same, but read even if it has a stamp.
    probe,       // Any other file: it gets no stamp, and a wrong digest is not confirmed.
    learn,       // A probe that keeps checkpoints for the digest that it finds.
    scan,        // A probe that is only read, for its observer. `verified` says that all of it was.
  };
  using ContentTest = bool (*)(std::span<const std::byte> content);

  StorePath path;
  Digest digest;
  Purpose purpose = Purpose::judge;
  // May be null. It gets a file that is read in one piece, which then need not be opened again.
  ContentTest content_test = nullptr;
  // May be null. The directory in whose .blobcheck/ `protect` may have kept checkpoints for it.
  const StorePath* own_parent = nullptr;
  ChunkObserver* observer = nullptr;                // May be null.
  const EarlierMisread* earlier_misread = nullptr;  // May be null.
};

// Its outcome is a mismatch, whose evidence has the file's SHA-256.
inline Target target_to_learn(StorePath path) {
  return {std::move(path), {Algorithm::sha256, "unknown"}, Target::Purpose::learn};
}

// What kept a file from being read.
struct Obstacle {
  Path path;  // A closed directory on the way, or else the file itself.
  SystemError error;
};

// What became of looking at one target. It holds all that a finding needs, so that a report can be
// made from it while the store hangs.
struct Outcome {
  enum class Status : std::uint8_t {
    not_reached,
    verified,
    unchanged,
    absent,
    not_a_file,
    mismatch,
    unreadable,
    unstable,
  };

  // Of a mismatch, for verify/edited_header.h.
  enum class TensorData : std::uint8_t { not_compared, as_published, other };

  Status status = Status::not_reached;
  bool passed_content_test = false;
  bool was_read_past_cache = false;  // Of a mismatch: all of it was, as far as the system allows.
  TensorData tensor_data = TensorData::not_compared;
  platform::FileInfo info;
  // For what rests on an earlier run: when that run read the file. Otherwise 0.
  std::int64_t since_ns = 0;
  // Why it is unstable, what is known of one not reached, or where an absent one's link leads.
  std::string detail;
  std::shared_ptr<const Evidence> evidence;  // For a mismatch.
  std::shared_ptr<const Obstacle> obstacle;  // For what is unreadable.

  [[nodiscard]] bool is_intact() const {
    return status == Status::verified || status == Status::unchanged;
  }
  // It is sound, but has not its digest, so it is no source and gets no protection.
  [[nodiscard]] bool has_edited_header() const {
    return status == Status::mismatch && tensor_data == TensorData::as_published;
  }
};

}  // namespace blobcheck::engine
