#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "io/folder.h"

namespace blobcheck::state {

// One folder of state files, made when it is first written to. Safe to share between threads.
// Failures are thrown as io::Error.
class Shelf {
 public:
  // `inner` is the way from the state folder down to this one.
  Shelf(std::string state_folder, std::vector<std::string> inner)
      : state_folder_(std::move(state_folder)), inner_(std::move(inner)) {}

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
  // These need the mutex.
  void list_once();
  const io::Folder& writable_folder();

  std::string state_folder_;
  std::vector<std::string> inner_;
  std::mutex mutex_;
  bool listed_ = false;
  std::optional<io::Folder> folder_;
  std::unordered_map<std::string, bool> is_wanted_;
};

}  // namespace blobcheck::state
