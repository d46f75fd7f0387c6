#pragma once

#include <optional>
#include <span>

#include "engine/engine.h"
#include "formats/model_file.h"

namespace blobcheck::verify {

// What a look at a model file's header showed.
struct Examination {
  // Why there is no structure to report, with its status as the engine would give it.
  std::optional<engine::Outcome> failure;
  platform::FileInfo info;
  formats::Structure structure;
  std::uint64_t leading_zeros = 0;  // Counted only if asked for.
  std::uint64_t bytes_read = 0;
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
};

// Safe to call from any thread. It reads headers until the call is overdue.
Examination examine(const Question& question, const engine::Context& context);

// How many bytes at the end of the file are zero. 0 if it cannot be read.
std::uint64_t trailing_zeros(const Path& path, const engine::Context& context);

// True only if a file of this format and content is not `unloadable`.
engine::Target::ContentTest test_for_loadable(ModelFormat format);

}  // namespace blobcheck::verify
