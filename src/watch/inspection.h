#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "watch/resources.h"

// Syncing and hashing blobs, once nobody writes to them. Nothing else gives a watch a verdict.
namespace blobcheck::watch {

// It holds for as long as the file stays as `outcome.info` has it.
struct Judgement {
  engine::Outcome outcome;
  std::int64_t read_ns = 0;  // When the read began, in nanoseconds since 1970.
  Moment quiet_since;
  bool is_being_written = false;
  bool was_restored = false;
};

// What the latest change under a name was, within the last minute.
enum class LastWrite : std::uint8_t { unknown, not_closed, closed };

struct NotedWrite {
  LastWrite state = LastWrite::unknown;
  Moment at;
};
using RecentWrites = std::map<std::string, NotedWrite>;

LastWrite last_write_to(const std::string& name, const RecentWrites& writes);

// What the loop knows of a file, for telling whether it is finished.
struct FileHistory {
  std::optional<platform::FileInfo> file;
  Moment seen_since;
  LastWrite last_write = LastWrite::unknown;
  bool is_awaited = false;
};

struct Stillness {
  Moment quiet_since;
  Moment settled_at;  // A write after that is sure to move the file's times.
  bool is_being_written = false;
};

Stillness stillness_of(Resources& resources, const Path& path, const platform::FileInfo& file,
                       const FileHistory& history);

struct Inquiry {
  std::size_t blob = 0;  // In the inventory.
  FileHistory history;
  std::optional<Judgement> earlier;
};

struct Answer {
  std::optional<platform::FileInfo> file;
  std::optional<Judgement> judgement;
  bool is_new = false;  // Or else it is the earlier judgement.
  // Without a judgement, one of these says why.
  Moment not_before = kLongAgo;
  bool needs_own_task = false;
};

struct Inspection {
  Moment began;
  std::vector<Answer> answers;  // One for each inquiry.
  Message state_problem;
};

// In a batch, a large blob is only looked up among the stamps.
Inspection inspect(Resources& resources, const Inventory& inventory,
                   const std::vector<Inquiry>& inquiries, bool is_batch);

// It stops at the first other byte. False for a file that is empty or cannot be read.
bool holds_only_zeros(const Path& path, const StopCondition& stop);

// For files that have no digest. Gives those that are on the disk now.
std::vector<StorePath> sync_finished_files(const Path& root, const std::vector<StorePath>& paths);

}  // namespace blobcheck::watch
