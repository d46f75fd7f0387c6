#pragma once

#include <optional>
#include <span>

#include <functional>
#include <memory>
#include <unordered_map>
#include "engine/engine.h"
#include "formats/content_scan.h"
#include "formats/model_file.h"

namespace blobcheck::verify {

// What reading all of a file with no digest showed.
struct Content {
  enum class WeakMatch : std::uint8_t { none, matches, differs };

  std::optional<engine::Outcome> failure;  // Why it was not read to its end.
  bool has_tensors = false;                // If not, there was nothing to look at.
  formats::ContentFaults faults;
  std::string broken_structure;  // What a look at the header alone could not see.
  WeakMatch weak_match = WeakMatch::none;
};

// What a look at a model file's header showed.
struct Examination {
  // Why there is no structure to report, with its status as the engine would give it.
  std::optional<engine::Outcome> failure;
  platform::FileInfo info;
  formats::Structure structure;
  std::uint64_t leading_zeros = 0;  // Counted only if asked for.
  Ranges own_zeros;                 // Those of the question's runs that an intact model could have.
  std::uint64_t bytes_read = 0;
  std::shared_ptr<const Content> content;  // Null unless the content check followed.
};

struct Question {
  Path path;
  ModelFormat format;
  Ranges damage;
  // Whether what lies past the end of the file counts as damage too.
  bool may_be_cut = true;
  // Reads on past a header of zeros, since no digest has had the whole file read.
  bool counts_zeros = false;
  bool distrusts_cache = false;
  std::shared_ptr<const TensorLayout> layout;  // Where another file has the header.
  const Evidence* evidence = nullptr;  // If set, its runs of zeros are compared with the rows.
};

using Examinations = std::unordered_map<StorePath, Examination>;

// What `reading` throws, as the engine would report it. `info` is as it stands by then.
std::optional<engine::Outcome> failure_in(const std::function<void()>& reading, const Path& path,
                                          const platform::FileInfo& info);

// Safe to call from any thread. It reads headers until the call is overdue.
Examination examine(const Question& question, const engine::Context& context);

// How many bytes at the end of the file are zero. 0 if it cannot be read.
std::uint64_t trailing_zeros(const Path& path, const engine::Context& context);

// True only if a file of this format and content is not `unloadable`, and needs no other part.
engine::Target::ContentTest test_for_loadable(ModelFormat format);

}  // namespace blobcheck::verify
