#include "operations/request.h"

namespace blobcheck::operations {

void add_repair_source(Request& request, const std::string& source) {
  if (net::looks_like_url(source)) {
    request.repair.mirrors.push_back(net::parse_mirror(source));
  } else {
    request.repair.from.emplace_back(source);
  }
}

std::optional<std::string> printable_url(const std::string& source) {
  if (!net::looks_like_url(source)) {
    return std::nullopt;
  }
  return net::parse_mirror(source).shown();
}

}  // namespace blobcheck::operations
