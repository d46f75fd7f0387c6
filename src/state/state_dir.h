#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "platform/folder.h"

namespace blobcheck::state {

// One folder of state files, made when it is first written to. Safe to share between threads.
// Failures are thrown as platform::Error.
//
// The state folder may be one that the user also keeps files in, so nothing is deleted, replaced or
// touched but a file that is recognisably ours.
class StateDir {
 public:
  struct Marks {
    bool (*is_own_name)(std::string_view name);
    // How each file starts. Empty where the path alone is proof.
    std::string signature;
  };

  // `inner` is the way from the state folder down to this one.
  StateDir(std::string state_folder, std::vector<std::string> inner, Marks marks)
      : state_folder_(std::move(state_folder)),
        inner_(std::move(inner)),
        marks_(std::move(marks)) {}

  [[nodiscard]] std::string path_to(std::string_view name) const;
  bool is_empty();
  // Whether files can be erased from it.
  [[nodiscard]] bool is_writable() const;
  // Whether the file is there. Asking marks it as still wanted.
  bool has(const std::string& name);
  std::optional<std::string> read(const std::string& name);
  void write(const std::string& name, std::string_view bytes);
  // Durably, and with no need for free space.
  void erase(const std::string& name);
  // Deletes the files that no run has wanted for a long time.
  void clear_out();

 private:
  // Whether something has this name that we cannot tell that we wrote.
  [[nodiscard]] bool is_foreign(const std::string& name) const;
  void refuse_if_foreign(const std::string& name) const;

  // These need the mutex.
  void list_once();
  const platform::Folder& writable_folder();

  std::string state_folder_;
  std::vector<std::string> inner_;
  Marks marks_;
  std::mutex mutex_;
  bool listed_ = false;
  std::optional<platform::Folder> folder_;
  std::unordered_map<std::string, bool> is_wanted_;
};

}  // namespace blobcheck::state
