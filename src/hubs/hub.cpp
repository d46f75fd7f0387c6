#include "hubs/hub.h"

#include <array>

#include "hubs/civitai.h"
#include "hubs/huggingface.h"

namespace blobcheck::hubs {

std::span<const Hub> all_hubs() {
  static const std::array kHubs{huggingface::hub(), civitai::hub()};
  return kHubs;
}

const Hub* hub_named(std::string_view name) {
  for (const Hub& hub : all_hubs()) {
    if (hub.name == name) {
      return &hub;
    }
  }
  return nullptr;
}

std::optional<Provenance> recognise(std::string_view url) {
  for (const Hub& hub : all_hubs()) {
    if (auto where = hub.recognise(url)) {
      return where;
    }
  }
  return std::nullopt;
}

std::optional<Origin> origin_of(const Provenance& where) {
  const Hub* const hub = hub_named(where.hub);
  return hub != nullptr ? hub->origin_of(where) : std::nullopt;
}

}  // namespace blobcheck::hubs
