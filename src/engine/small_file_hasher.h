#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace blobcheck::engine {

// The short way for a tiny file that is intact: four system calls, and no task or job. All
// else, and so every finding, is left to Engine::inspect. For one thread.
class SmallFileHasher {
 public:
  static constexpr std::uint64_t kLargestFile = 64 * kKiB;

  struct Result {
    std::optional<Outcome> intact;
    std::optional<EarlierMisread> earlier_misread;
  };

  // Whether it is worth it for so many files, and the run has no rule on how they are read.
  static bool suits(const Context& context, std::size_t files);

  SmallFileHasher(const Path& root, Engine& engine);
  SmallFileHasher(const SmallFileHasher&) = delete;
  SmallFileHasher& operator=(const SmallFileHasher&) = delete;
  ~SmallFileHasher();

  // One result for each.
  std::vector<Result> hash_all(std::span<const Target> targets);

 private:
  struct ReadFile {
    const Target* target;
    Result* result;
    platform::FileInfo info;
    std::span<const std::byte> bytes;

    void judge(const Digest& actual) const;
  };

  // Nothing if it must go the long way.
  std::optional<ReadFile> read(const Target& target, Result& result);
  void hash_waiting();
  // Null if its files must go the long way.
  const platform::Directory* directory_named(std::string_view way);

  const Path& root_;
  Engine& engine_;
  std::optional<std::string> way_;  // To the last directory that was asked for.
  std::optional<platform::Directory> directory_;
  std::string name_;
  const std::size_t room_for_file_;
  std::vector<std::byte> buffer_;
  std::size_t buffer_used_ = 0;
  std::vector<ReadFile> waiting_;  // Until there is one for each lane of the kernel.
  std::uint64_t bytes_read_ = 0;
};

}  // namespace blobcheck::engine
