#pragma once

#include <memory>
#include <optional>

#include "engine/engine.h"
#include "parity/parity_file.h"
#include "platform/file.h"

// Gives parity/ its files and threads.
namespace blobcheck::repair {

// Within the bounds of the call: it throws Stopped, and moves the meter.
parity::Read read_for_parity(std::shared_ptr<platform::Reader> blob, engine::Engine& engine);

// Nothing unless it is parity for this digest.
std::optional<parity::ParityFile> open_parity(platform::File file, const Digest& digest);

}  // namespace blobcheck::repair
