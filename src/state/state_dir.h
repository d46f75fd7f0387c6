#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/store_path.h"
#include "platform/directory.h"

namespace blobcheck::state {

// One directory of state files, made when it is first written to. Safe to share between threads.
// Failures are thrown as Failure.
//
// The state directory may be one that the user also keeps files in, so nothing is deleted, replaced
// or touched but a file that is recognisably ours.
class StateDir {
 public:
  struct Marks {
    bool (*is_own_name)(std::string_view name);
    // How each file starts. Empty where the path alone is proof.
    std::string signature;
  };

  StateDir(Path state_directory, StorePath inner, Marks marks)
      : state_directory_(std::move(state_directory)),
        inner_(std::move(inner)),
        marks_(std::move(marks)) {}

  [[nodiscard]] Path path_to(std::string_view name) const;
  // Whether files can be erased from it.
  [[nodiscard]] bool is_writable() const;
  // Those that could be ours.
  std::vector<std::string> names();

  std::optional<std::string> read(const std::string& name);
  // Marks the file, if it is there, as still wanted.
  void keep(const std::string& name);
  void write(const std::string& name, std::string_view bytes);
  // Durably, and with no need for free space.
  void erase(const std::string& name);
  // Deletes the files that no run has wanted for a long time.
  void clear_out();
  // No other thread may be using this.
  void close() { directory_.reset(); }

 private:
  // A power cut may leave only the start of a file, or zeros. Nothing is lost with such a file, so
  // it makes way when its name is needed, but it is never cleared out.
  enum class Author : std::uint8_t { blobcheck, unknown, another };
  enum class IfAbsent : std::uint8_t { give_null, make };

  const platform::Directory* directory(IfAbsent if_absent = IfAbsent::give_null);
  [[nodiscard]] Author author_of(const platform::Directory& here, const std::string& name) const;
  void refuse_if_foreign(const platform::Directory& here, const std::string& name) const;

  Path state_directory_;
  StorePath inner_;
  Marks marks_;
  std::mutex mutex_;
  std::optional<platform::Directory> directory_;  // Stays as it is set until `close`.
};

}  // namespace blobcheck::state
