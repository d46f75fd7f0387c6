#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/folder.h"
#include "domain/inventory.h"
#include "repair/own_folders.h"
#include "repair/quarantine/record.h"

namespace blobcheck::repair {

// One file in quarantine: <name>.blob, with its record <name>.json.
struct QuarantinedFile {
  std::string name;  // "<algorithm>-<hex>.<nanoseconds since 1970>"
  Digest digest;
  std::int64_t time_ns = 0;
  std::string record_parent;
  std::string parent;
  std::optional<platform::FileInfo> file;  // Nothing if a run was cut between the record and the move.
  std::optional<Record> record;
  std::string record_problem;

  // Relative to the store.
  [[nodiscard]] std::string path() const;
};

// A file was moved, and what had to follow failed, so a power cut may move it back.
class UnfinishedMove : public Refusal {
 public:
  UnfinishedMove(const std::string& cause, const std::string& new_path)
      : Refusal("it was moved to " + new_path + ", and then: " + cause), new_path_(new_path) {}

  [[nodiscard]] const std::string& new_path() const { return new_path_; }

 private:
  std::string new_path_;
};

// The quarantine of one store. Callers that change it hold the store's lock. Failures are thrown
// as platform::Error or Refusal, and none loses a file.
class Quarantine {
 public:
  explicit Quarantine(const Inventory& store) : store_(store) {}

  // Moves the blob in, if it is still the file that was judged. Gives its new path.
  std::string take(const Blob& blob, const Finding& finding, const platform::FileInfo& judged) const;
  // The same, but the file also keeps its name where the file system allows, so that a mended copy
  // can replace it in one step. `path` is the blob's or a twin's.
  std::string keep(const Blob& blob, const std::string& path, const Finding& finding,
                   const platform::FileInfo& judged) const;

  // Oldest first.
  [[nodiscard]] std::vector<QuarantinedFile> list() const;
  // Never replaces a file.
  void restore(const QuarantinedFile& held) const;
  void purge(const QuarantinedFile& held) const;

 private:
  enum class Way : std::uint8_t { move, link };
  std::string admit(const Blob& blob, const std::string& path, const Finding& finding,
                    const platform::FileInfo& judged, Way way) const;
  void forget(const QuarantinedFile& held) const;

  const Inventory& store_;
};

}  // namespace blobcheck::repair
