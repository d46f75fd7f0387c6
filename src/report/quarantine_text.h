#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "domain/quarantine.h"

// What the quarantine commands say.
namespace blobcheck::report {

enum class QuarantineVerb : std::uint8_t { list, restore, purge };

// Whole lines, safe for a terminal.
std::string to_text(const QuarantineReport& report, QuarantineVerb verb);

// A sentence for each thing that went wrong. Not escaped yet.
std::vector<std::string> errors_of(const QuarantineReport& report, QuarantineVerb verb);

// What to show, and then to ask, before all of a listing is deleted.
std::string entries_text(const QuarantineListing& listing);
std::string purge_question(const QuarantineListing& listing);

}  // namespace blobcheck::report
