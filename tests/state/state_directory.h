#pragma once

#include "state/store_state.h"
#include "support/bytes.h"
#include "support/scratch.h"

namespace blobcheck::state {

struct StateDirectory : test::Scratch {
  [[nodiscard]] StoreState run(const std::string& store = "store") const {
    return {path("state"), path(store)};
  }
  [[nodiscard]] std::string checkpoint_file() const {
    return "state/checkpoints/" + digest.file_name();
  }

  const Digest digest = test::reference_digest("blob");
  const Checkpoints checkpoints{4096, {ChainValue{1, 2, 3}}};
  const Stamp stamp{.digest = digest, .verified_ns = 5};
};

}  // namespace blobcheck::state
