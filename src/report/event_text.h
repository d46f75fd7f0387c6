#pragma once

#include <string>

#include "domain/event.h"

namespace blobcheck::report {

std::string_view name_of(Event::Kind kind);

// One line.
std::string to_text(const Event& event);

}  // namespace blobcheck::report
