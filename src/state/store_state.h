#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>

#include <set>
#include "state/checkpoints.h"
#include "state/stamp.h"
#include "state/state_dir.h"

namespace blobcheck::state {

// What the state directory knows that concerns one store, for the length of one call. Safe to share
// between threads. Nothing here fails: state that cannot be read is absent, and the first cause is
// kept.
class StoreState {
 public:
  StoreState(const Path& state_directory, const Path& store_root);

  std::optional<Checkpoints> checkpoints(const Digest& digest);
  // Saves them from being cleared out, without reading them.
  void keep_checkpoints(const Digest& digest);
  void save(const Digest& digest, const Checkpoints& checkpoints);

  std::optional<Stamp> stamp(const StorePath& blob);
  void save(const StorePath& blob, const Stamp& stamp);
  void erase_stamp(const StorePath& blob);

  // Another run's stamps arrive there too.
  [[nodiscard]] Path stamps_directory() const { return stamps_.path_to(""); }
  // Of the files there with these names, or of all if `names` is null.
  bool any_stamp_records_trouble(const std::set<std::string>* names);

  // `part` tells apart runs that cover different parts of the store.
  ResumeCursor cursor(const std::string& part);
  void save_cursor(const std::string& part, const ResumeCursor& cursor);

  // Delete what no run has wanted for a long time. All stores share the checkpoints, so a call
  // clears those out once.
  void clear_out_stamps();
  void clear_out_checkpoints();
  // Lets go of its directories until they are next needed. No other thread may be using this.
  void close();
  // Empty if there was none.
  std::string first_problem();

 private:
  template <typename Value>
  std::optional<Value> load(StateDir& dir, const std::string& name,
                            Value (*decode)(std::string_view));
  template <typename Work>
  void attempt(const Work& work);
  void note_problem(std::string problem);
  bool may_have_stamp(const StorePath& blob);

  StateDir checkpoints_;
  StateDir stamps_;
  std::once_flag stamps_are_listed_;
  bool stamps_were_read_only_ = false;  // When they were listed.
  std::mutex mutex_;
  // Most blobs are too small for a stamp, and a store may have 100,000.
  std::unordered_set<std::string> stamp_names_;
  std::string first_problem_;
};

// Those that `protect` kept in that directory, or else the system service's. Anyone's will do,
// since none is trusted, and an unusable file is not reported.
std::optional<Checkpoints> borrowed_checkpoints(const Digest& digest,
                                                const std::optional<Path>& kept_in);

// From the environment. Nothing if that does not say, and the user has no home.
std::optional<Path> default_state_directory();

}  // namespace blobcheck::state
