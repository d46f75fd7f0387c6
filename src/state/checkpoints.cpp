#include "state/checkpoints.h"

#include "state/envelope.h"

namespace blobcheck::state {

constexpr unsigned kCheckpointsVersion = 1;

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
