#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace blobcheck::engine {

// The short way for a tiny file that is sound: five system calls, and no task, job or lane. All
// else, and so every finding, is left to Engine::inspect. For one thread.
class Skimmer {
 public:
  static constexpr std::uint64_t kLargestFile = 64 * kKiB;

  struct Result {
    std::optional<Outcome> sound;
    std::optional<Suspicion> suspicion;
  };

  // Whether it is worth it for so many files, and the run has no rule on how they are read.
  static bool suits(const Context& context, std::size_t files);

  Skimmer(const Path& root, Engine& engine);
  Skimmer(const Skimmer&) = delete;
  Skimmer& operator=(const Skimmer&) = delete;
  ~Skimmer();

  Result skim(const Target& target);

 private:
  // Null if its files must go the long way.
  const platform::Folder* folder_named(std::string_view way);

  const Path& root_;
  Engine& engine_;
  std::optional<std::string> way_;  // To the last folder that was asked for.
  std::optional<platform::Folder> folder_;
  std::string name_;
  std::vector<std::byte> buffer_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace blobcheck::engine
