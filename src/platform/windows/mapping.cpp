// No Mapping is ever made here: a view would keep a file's owner from truncating or replacing it.
#include "platform/mapping.h"

#include "platform/signals.h"

namespace blobcheck::platform {

void catch_mapping_faults() {}

std::unique_ptr<Mapping> Mapping::of(const File& /*file*/, ByteRange /*range*/) {
  return nullptr;
}

Mapping::~Mapping() = default;

void Mapping::prepare() const {}

bool Mapping::was_lost() const {
  return true;
}

}  // namespace blobcheck::platform
