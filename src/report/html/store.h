#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "domain/report.h"

namespace blobcheck::report::html {

std::string_view tone_of(Verdict verdict);

// No list in the section is longer than `most`, or ten times that for models.
std::string store_section(const StoreReport& store, std::size_t id, std::size_t most);

}  // namespace blobcheck::report::html
