#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "domain/report.h"

namespace blobcheck::cli {

// Puts a report in place of the file at `path`, atomically. In one of `stores`, or through a link
// in one, it replaces only an empty file or an earlier report. Throws platform::Error.
void publish_report(const std::string& path, std::string_view bytes,
                    const std::vector<StoreReport>& stores);

}  // namespace blobcheck::cli
