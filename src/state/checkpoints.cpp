#include "state/checkpoints.h"

#include "state/envelope.h"

namespace blobcheck::state {

constexpr unsigned kCheckpointsVersion = 1;

bool is_digest_name(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) {
    return false;
  }
  const auto digest = Digest::parse(std::string(name).replace(dash, 1, ":"));
  return digest && digest->file_name() == name;
}

std::string encode(const Checkpoints& checkpoints) {
  Encoder out(kCheckpointsKind, kCheckpointsVersion);
  out.number(checkpoints.stride);
  out.number(checkpoints.values.size());
  for (const ChainValue& value : checkpoints.values) {
    out.chain(value);
  }
  return std::move(out).sealed();
}

Checkpoints decode_checkpoints(std::string_view file) {
  Decoder in(file, kCheckpointsKind, kCheckpointsVersion);
  Checkpoints checkpoints{.stride = in.number()};
  checkpoints.values.resize(in.count(sizeof(ChainValue)));
  for (ChainValue& value : checkpoints.values) {
    value = in.chain();
  }
  return checkpoints;
}

}  // namespace blobcheck::state
