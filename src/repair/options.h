#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/path.h"
#include "base/store_path.h"

#include <functional>
#include "net/mirror.h"
#include "net/policy.h"

namespace blobcheck::repair {

class OtherStores;
struct LockShare;

struct RepairOptions {
  std::vector<Path> from;
  std::vector<net::Mirror> mirrors;  // The URLs of --from.
  bool offline = false;              // It rules out only the origins.
  bool dry_run = false;
  // With neither of these, a large blob with little damage is patched, and any other is copied.
  bool in_place = false;
  bool by_copy = false;
  bool revert = false;  // Also undoes edits and moves of plain files.
  // Nobody reads the advice, and nobody has asked for this repair.
  bool is_unattended = false;
  net::NetworkPolicy network;
  std::shared_ptr<OtherStores> other_stores;  // May be null.
  std::shared_ptr<LockShare> lock_share;      // May be null.
};

struct ProtectOptions {
  std::optional<Path> to;
  double parity_percent = 2;
  std::shared_ptr<LockShare> lock_share;  // May be null.
  // The blobs whose protection was seen to be intact a short while ago. It need only be there.
  std::set<StorePath> known_intact;
};

// What becomes of damaged blobs that are not repaired.
enum class Unrepaired : std::uint8_t {
  stay,
  go_to_quarantine,
  go_if_harmless,  // Nobody is there to ask, so licences and restored blobs stay.
};

// Whether the damaged file at this path in the store may be repaired or moved. It is asked just
// before the work. Unset means that all may.
using Selection = std::function<bool(const std::string& path)>;

inline bool selects(const Selection& selection, const std::string& path) {
  return !selection || selection(path);
}

}  // namespace blobcheck::repair
