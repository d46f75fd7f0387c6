#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/stop_condition.h"
#include "domain/inventory.h"
#include "platform/directory.h"
#include "platform/error.h"
#include "stores/metadata.h"
#include "stores/recorded_files.h"
#include "stores/store.h"

namespace blobcheck::stores {

// Throws Stopped.
inline void stop_if_overdue(const StopCondition& stop) {
  if (stop.is_overdue()) {
    throw Stopped();
  }
}

// What every store reader needs to fill an Inventory. Whatever cannot be read becomes a finding.
// All that touches a file throws Stopped once the condition is overdue.
class Builder {
 public:
  struct Listing {
    std::vector<platform::Entry> entries;
    std::optional<std::size_t> fault;  // For `finding`, if the directory could not be listed.
  };
  using Visit = std::function<void(const StorePath& path, const platform::Entry& entry)>;

  Builder(Path root, std::string kind, ReadContext reading);
  // For a scratch builder, whose findings are thrown away.
  Builder(Path root, StopCondition stop) : Builder(std::move(root), {}, std::move(stop)) {}

  Inventory& inventory() { return inventory_; }
  [[nodiscard]] const Path& root() const { return inventory_.root; }
  [[nodiscard]] Path path_to(const StorePath& path) const { return inventory_.path_to(path); }
  [[nodiscard]] const StopCondition& stop() const { return reading_.stop; }
  [[nodiscard]] const ReadContext& reading() const { return reading_; }
  RecordedFiles& recorded() { return recorded_; }
  // For a reader's own loops.
  void stop_if_overdue() const { stores::stop_if_overdue(stop()); }

  // Without blobcheck's own directory, and empty for an absent one.
  Listing listing_of(const StorePath& directory, const std::string& model = {});
  std::vector<platform::Entry> list(const StorePath& directory, const std::string& model = {}) {
    return listing_of(directory, model).entries;
  }
  // Visits all but the directories below `directory`, at any depth. No symlink is followed.
  void walk(const StorePath& directory, const std::string& model, const Visit& visit);
  // Whether the entry of `directory` is a directory, or a symlink to one.
  [[nodiscard]] bool is_directory(const StorePath& directory, const platform::Entry& entry) const;
  // Follows symlinks. Nothing if it is absent or cannot be looked at.
  std::optional<platform::FileInfo> examine(const StorePath& path, const std::string& model);
  // False also for a dangling symlink, and where this user cannot tell.
  [[nodiscard]] bool is_absent(const StorePath& path) const;
  // Whether the listings may have left out this file, since only some parts are being read.
  [[nodiscard]] bool exists_outside_parts(const StorePath& path) const {
    return !reading_.only.empty() && !is_absent(path);
  }
  // The first directory on the way to `path` that this user may not enter, or else `path` itself.
  [[nodiscard]] StorePath obstacle_on(const StorePath& path) const;

  // A file of metadata. Nothing if it is absent or got a finding.
  std::optional<std::string> read_metadata(const StorePath& path, const std::string& model);
  // The same, but it throws InvalidMetadata or platform::Error in place of the finding.
  std::optional<std::string> read_metadata_or_throw(const StorePath& path);
  // The bytes of a manifest that is itself a blob, if they match its digest. If they do not, the
  // check of that blob will report why.
  std::optional<std::string> read_manifest_blob(const StorePath& path, const std::string& model);

  void reserve_blobs(std::size_t count);
  // Finds or adds. The reference lasts until the next blob is added.
  Blob& blob(const StorePath& path, const Digest& digest);
  Blob* find_blob(const StorePath& path);
  std::size_t add_referrer(Referrer referrer);
  // Finds or adds. The reference lasts until the next model is added.
  Model& add_model(const std::string& name);

  Finding& finding(std::size_t handle) { return inventory_.findings.at(handle); }
  // `model` may be empty.
  Finding& note(FindingKind kind, const StorePath& path, std::string message,
                const std::string& model = {});
  void note_stray(const StorePath& path);
  Finding& note_partial(const StorePath& path);
  // Does nothing unless the path is a symlink that leads out of the store.
  void note_if_it_leads_out(const StorePath& path);

  void leave_uses_unknown() { missed_some_uses_ = true; }
  // Both of these leave some uses unknown.
  void note_invalid(const StorePath& path, std::string message, const std::string& model);
  Finding& note_unreadable(const StorePath& path, const platform::Error& error,
                           const std::string& model);

  // Adds the models, referrers, blobs, files and findings that another builder has gathered in the
  // same store. None of its blobs may be here already.
  void append(Builder part);

  // `has_manifests` says whether this kind of store records which blobs are in use.
  Inventory finish(bool has_manifests) &&;

 private:
  [[nodiscard]] std::vector<platform::Entry> entries_of(const StorePath& directory) const;
  void index_appended_blobs();
  // Throws InvalidMetadata if the file has changed, though nothing has written to it.
  void note_metadata(const StorePath& path, const FileIdentity& file, std::string_view bytes);

  Inventory inventory_;
  ReadContext reading_;
  RecordedFiles recorded_{inventory_.root, reading_.records_elsewhere};
  std::optional<Path> real_root_;
  std::unordered_map<StorePath, std::size_t> blob_at_;
  std::size_t indexed_blobs_ = 0;  // Most that are appended are never looked for.
  std::unordered_map<std::string, std::size_t> model_named_;
  bool missed_some_uses_ = false;
};

// Gives what calling `read(builder, index)` for each index in turn would, but reads several parts
// at once. `read` may add only what Builder::append takes, and look only for blobs that it then
// adds. Only those in `shared_directory` may be another part's too.
void read_in_parts(Builder& builder, std::size_t count, const StorePath& shared_directory,
                   const std::function<void(Builder&, std::size_t index)>& read);

}  // namespace blobcheck::stores
