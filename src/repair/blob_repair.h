#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "net/download.h"
#include "repair/sources/local_files.h"
#include "repair/quarantine/quarantine.h"
#include "repair/staged_copy.h"

namespace blobcheck::repair {

struct RepairOptions {
  std::vector<std::string> from;
  bool offline = false;
  bool dry_run = false;
  bool quarantines_the_rest = false;
  NetworkPolicy network;
};

// What lasts from one blob to the next.
struct RepairSession {
  RepairSession(const RepairOptions& chosen, engine::Engine& shared_engine)
      : options(chosen),
        engine(shared_engine),
        local(options.from, engine),
        remote(options.network, engine.context().pace) {}

  const RepairOptions& options;
  engine::Engine& engine;
  LocalFiles local;
  Remote remote;
  std::vector<QuarantinedFile> quarantined;
  std::uint64_t bytes_fetched = 0;
};

// Mends one blob, from the cheapest source that has its bytes. Both calls throw SourceFailed if
// none has; Refusal, platform::Error or Interrupted if the fault lies here.
class BlobRepair {
 public:
  BlobRepair(RepairSession& workshop, const Inventory& store, const Blob& blob,
         const engine::Outcome& judged, Finding& finding);

  // Gives the outcome of the new file.
  engine::Outcome mend();
  // Says in the finding what `mend` would do. Writes nothing, and opens no connection.
  void tell_plan();

 private:
  [[nodiscard]] std::string own_path() const { return store_.path_to(blob_.path); }
  [[nodiscard]] std::vector<std::string> quarantined_copies(bool of_this_blob) const;
  std::optional<LocalSource> find_locally();
  // The damaged file with the most to save.
  [[nodiscard]] std::optional<std::string> base_to_patch() const;
  // Nothing if its bytes are not for `receiver`, who will own the copy.
  std::optional<platform::File> open_base(platform::Owner receiver);
  Ranges bad_segments_of(const std::string& path);
  [[nodiscard]] std::vector<Address> usable_addresses() const;

  void rebuild_from_network(StagedCopy& copy);
  void rebuild_from(const Address& address, StagedCopy& copy);
  Ranges prepare_patch(StagedCopy& copy, std::uint64_t size);
  bool is_right(const StagedCopy& copy);

  RepairSession& shop_;
  const Inventory& store_;
  const Blob& blob_;
  const engine::Outcome& judged_;
  Finding& finding_;
  std::optional<std::uint64_t> size_;
  engine::Outcome last_verdict_;
  std::string how_;
};

}  // namespace blobcheck::repair
