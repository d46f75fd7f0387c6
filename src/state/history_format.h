#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "domain/history.h"

// The two files of the history. Decoding throws FormatError.

namespace blobcheck::state {

std::string encode(const Verdicts& verdicts);
Verdicts decode_verdicts(std::string_view file);

std::string encode(const std::vector<PastEvent>& events);
std::vector<PastEvent> decode_events(std::string_view file);

}  // namespace blobcheck::state
