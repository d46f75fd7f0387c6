#pragma once

#include <stdexcept>
#include <string_view>

#include "domain/report.h"

namespace blobcheck::report {

// Says why some text is not a report.
class NotAReport : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Reads what to_json wrote, in this release or an earlier one. Unknown fields are passed over.
Report from_json(std::string_view text);

}  // namespace blobcheck::report
