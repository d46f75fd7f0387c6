#include "base/escape.h"
#include "fuzz/targets.h"
#include "hubs/civitai.h"
#include "hubs/huggingface.h"
#include "net/http_fields.h"

namespace blobcheck::fuzz {
namespace {

void require_safe_address(Provenance where) {
  where.file = where.file.empty() ? "1" : where.file;
  const auto origin = hubs::origin_of(where);
  require(origin.has_value(), "what was accepted has an address");
  require(fits_in_header(origin->address) && origin->address.find('#') == std::string::npos &&
              (origin->address + '/').find("/../") == std::string::npos,
          "an address is encoded, and does not climb");
}

}  // namespace

// The input is taken for a URL, a repo, a Link field, and a reply of each hub.
bool hub(std::string_view input) {
  const formats::JsonValue json = formats::parse_json(input);
  hubs::PublishedFiles files = hubs::civitai::parse_version(json).value_or(hubs::PublishedFiles());
  if (auto file = hubs::huggingface::parse_file(json, {"huggingface", "a/b", "main", ""})) {
    files.push_back(std::move(*file));
  }
  for (const hubs::PublishedFile& file : files) {
    require(file.digest.hex.empty() != file.withheld.empty(), "a file has a digest or a reason");
    require_safe_address(file.where);
  }
  bool is_accepted = !files.empty();
  for (const auto& where : {hubs::recognise(input), hubs::parse_repo(input)}) {
    if (where) {
      require_safe_address(*where);
      is_accepted = true;
    }
  }
  const std::string next = net::parse_next_link(input);
  require(input.find(next) != std::string_view::npos, "a link is taken as it stands");
  return is_accepted || !next.empty();
}

}  // namespace blobcheck::fuzz
