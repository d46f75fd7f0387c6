#pragma once

#include <string>

#include "domain/report.h"

namespace blobcheck::report {

// Prometheus's text format, for node_exporter's textfile collector.
std::string to_prometheus(const Report& report);

}  // namespace blobcheck::report
