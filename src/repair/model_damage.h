#pragma once

#include <cstdint>
#include <vector>

#include "domain/model_format.h"
#include "domain/plain_file.h"
#include "repair/draft.h"

// What a model file's own structure and weights say about its damage, where no checkpoints do.
namespace blobcheck::repair {

// The ranges to fetch, in rounds: each is needed only if those before it were not enough. Empty if
// the file says no more than `found` does. `size` is the blob's.
std::vector<Ranges> plan_rounds_for_model(const platform::File& damaged, ModelFormat format,
                                          const DamageScan& found, std::uint64_t size,
                                          engine::Engine& engine);

// Whether the digest is a publisher's, and nothing shows that this file ever had it.
bool may_never_have_matched(const PlainFile& file);

// Whether `local` is a valid model that differs from the published one as a fine-tune, an edit or
// another model does, and damage does not. With `minds_header`, a valid header that differs counts
// as an edit.
bool looks_like_another_version(const platform::File& local, ModelFormat format,
                                platform::Reader& published, engine::Engine& engine,
                                bool minds_header = false);

}  // namespace blobcheck::repair
