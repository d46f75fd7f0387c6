#pragma once

#include "engine/engine.h"

namespace blobcheck::engine {

// Whether `patched` has the digest. It is the file that gave `damage`, which must have links and
// must not have changed since, but for `changes` and its size. Only the segments that those touch
// are read. No says nothing, since the checkpoints may be what is wrong.
// Throws Stopped and platform::Error.
bool links_prove_patch(const Evidence& damage, std::uint64_t old_size, const Ranges& changes,
                       platform::Reader& patched, const Digest& digest, Engine& engine);

}  // namespace blobcheck::engine
