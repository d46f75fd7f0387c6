#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace blobcheck::test {

std::string read_file(const std::string& path);

// A new directory under $TMPDIR that goes with this object. Paths are relative to it, and whatever
// makes an entry makes the directories above it too.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string path(const std::string& relative = {}) const;
  [[nodiscard]] std::string read(const std::string& relative) const;
  // A dangling link exists too.
  [[nodiscard]] bool exists(const std::string& relative) const;
  // All but directories, at any depth, sorted.
  [[nodiscard]] std::vector<std::string> files(const std::string& directory = {}) const;

  // In place, so that an existing file keeps its inode.
  void write(const std::string& relative, std::string_view bytes) const;
  void make_directory(const std::string& relative) const;
  void make_pipe(const std::string& relative) const;
  // `target` is stored as it is given.
  void link(const std::string& relative, const std::string& target) const;
  void hard_link(const std::string& relative, const std::string& existing) const;
  void remove(const std::string& relative) const;
  // Sets its mtime to that long ago.
  void backdate(const std::string& relative, std::chrono::seconds age) const;

 private:
  [[nodiscard]] std::string place_for(const std::string& relative) const;

  std::string root_;
};

// Sets or unsets an environment variable for as long as it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> earlier_;
};

}  // namespace blobcheck::test
