#pragma once

#include <string>

#include "domain/report.h"

// The formats of a report besides text and JSON.
namespace blobcheck::report {

// One page that needs no script and no network.
std::string to_html(const Report& report);

// Prometheus's text format, for node_exporter's textfile collector.
std::string to_prometheus(const Report& report);

// What a monitoring plugin prints: a status line with performance data, then details.
std::string to_monitoring(const Report& report);

}  // namespace blobcheck::report
