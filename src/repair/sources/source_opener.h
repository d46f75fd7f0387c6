#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "platform/safe_path_walk.h"

namespace blobcheck::repair {

// Opens the files that bytes are taken from, and remembers where none could be taken.
class SourceOpener {
 public:
  // Nothing if it is refused. Throws platform::Error.
  std::optional<platform::File> open(const Path& path) {
    try {
      return platform::open_guarded(path);
    } catch (const platform::LinkRefused& refusal) {
      remember(refusal);
      return std::nullopt;
    }
  }

  void remember(const platform::LinkRefused& refusal) {
    if (std::find(refusals_.begin(), refusals_.end(), refusal.message()) == refusals_.end()) {
      refusals_.push_back(refusal.message());
    }
  }

  void note_problem(const Failure& failure) {
    first_problem_ = first_problem_.empty() ? failure.message() : first_problem_;
  }

  // Why some file could not be searched. Empty if all could.
  [[nodiscard]] const Message& first_problem() const { return first_problem_; }
  // Each once.
  [[nodiscard]] const std::vector<Message>& refusals() const { return refusals_; }

 private:
  std::vector<Message> refusals_;
  Message first_problem_;
};

}  // namespace blobcheck::repair
