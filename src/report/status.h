#pragma once

#include <cstdint>
#include <string>

#include "domain/history.h"

// What `status` prints.

namespace blobcheck::report {

// One screen, however many stores and events there are. Safe for a terminal.
std::string to_text(const Status& status, bool with_colour);
std::string to_json(const Status& status);

// "all 1.9 GiB protected", "1.0 GiB of 1.9 GiB protected".
std::string protection_text(std::uint64_t protected_bytes, std::uint64_t bytes);
// "1.9 GiB (2 files)".
std::string amount_text(const Amount& amount);

}  // namespace blobcheck::report
