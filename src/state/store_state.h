#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "state/checkpoints.h"
#include "state/state_dir.h"
#include "state/stamp.h"

namespace blobcheck::state {

// What the state folder knows that concerns one store. Safe to share between threads.
// Nothing here fails: state that cannot be read is absent, and the first cause is kept.
class StoreState {
 public:
  StoreState(const std::string& state_folder, const std::string& store_root);

  std::optional<Checkpoints> checkpoints(const Digest& digest);
  // Saves them from being cleared out, without reading them.
  void keep_checkpoints(const Digest& digest);
  void save(const Digest& digest, const Checkpoints& checkpoints);

  std::optional<Stamp> stamp(const std::string& blob_path);
  void save(const std::string& blob_path, const Stamp& stamp);
  void erase_stamp(const std::string& blob_path);

  // `part` tells apart runs that cover different parts of the store.
  ResumeCursor turn(const std::string& part);
  void save(const std::string& part, const ResumeCursor& turn);

  void clear_out();
  std::optional<std::string> first_problem();

 private:
  template <typename Value>
  std::optional<Value> load(StateDir& shelf, const std::string& name,
                            Value (*decode)(std::string_view));
  template <typename Action>
  void attempt(const Action& action);
  void note_problem(std::string problem);

  StateDir checkpoints_;
  StateDir stamps_;
  std::mutex mutex_;
  std::optional<std::string> first_problem_;
};

// From the environment. Nothing if that does not say, and the user has no home.
std::optional<std::string> default_state_folder();

}  // namespace blobcheck::state
