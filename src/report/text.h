#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "domain/copy.h"
#include "domain/event.h"
#include "domain/quarantine.h"
#include "domain/report.h"
#include "domain/seal.h"

// What each command prints for people. Every `to_text` gives whole lines, safe for a terminal.
namespace blobcheck::report {

constexpr std::size_t kWidestProse = 96;

// Breaks the text at spaces into lines of at most `width` columns, each indented by `indent`.
std::string wrapped(std::string_view text, std::size_t indent, std::size_t width);

// On a terminal, all prose is wrapped. Elsewhere only notes are, so that a log or `grep` gets each
// finding on one line. Commands and paths never are, so that they can be copied.
std::string to_text(const Report& report, bool with_colour,
                    std::optional<std::size_t> terminal_width = std::nullopt);

std::string to_text(const Event& event);

std::string to_text(const SealReport& report);
// A sentence for each thing that went wrong or is suspect. Not escaped yet.
std::vector<std::string> complaints_of(const SealReport& report);

std::string to_text(const CopyReport& report);
std::vector<std::string> complaints_of(const CopyReport& report);

enum class QuarantineVerb : std::uint8_t { list, restore, purge };

std::string to_text(const QuarantineReport& report, QuarantineVerb verb);
// A sentence for each thing that went wrong. Not escaped yet.
std::vector<std::string> errors_of(const QuarantineReport& report, QuarantineVerb verb);
// What to show, and then to ask, before all of a listing is deleted.
std::string entries_text(const QuarantineListing& listing);
std::string purge_question(const QuarantineListing& listing);

}  // namespace blobcheck::report
