#pragma once

#include "domain/inventory.h"
#include "engine/engine.h"
#include "engine/outcome.h"

// SwarmUI and others rewrite the header of a safetensors file. It is then sound, and has lost its
// publisher's digest. The publisher's hash of the tensor data tells that from damage.
namespace blobcheck::verify {

// Whether the file has failed its digest, and only a read of its tensor data can show why.
bool awaits_tensor_hash(const Blob& blob, const engine::Outcome& outcome);

// If it does, sets the outcome's `tensor_data`, unless time runs out or the file changes. Safe to
// call from any thread.
void compare_tensor_data(const Path& root, const Blob& blob, engine::Outcome& outcome,
                         engine::Engine& engine);

}  // namespace blobcheck::verify
