#pragma once

#include <array>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "domain/event.h"
#include "domain/report.h"

namespace blobcheck::report {

constexpr int kSchemaVersion = 1;

// In the order of Step::Purpose.
constexpr std::array<std::string_view, 6> kPurposeNames{"repair",  "quarantine", "prepare",
                                                        "refetch", "tidy",       "recheck"};
static_assert(kPurposeNames.size() == static_cast<std::size_t>(Step::Purpose::recheck) + 1);

using TakePiece = std::function<void(std::string_view)>;

// Hands the text over in pieces, none of which ends within a character.
void write_json(const Report& report, const TakePiece& out);
std::string to_json(const Report& report);
std::string to_json_line(const Event& event);

// Explains why some text is not a report.
class NotAReport : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Reads what to_json wrote, in this release or an earlier one. Unknown fields are ignored.
Report from_json(std::string_view text);

}  // namespace blobcheck::report
