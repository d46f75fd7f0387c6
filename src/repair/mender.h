#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "repair/download.h"
#include "repair/local_sources.h"
#include "repair/quarantine.h"
#include "repair/workpiece.h"

namespace blobcheck::repair {

struct RepairOptions {
  std::vector<std::string> from;
  bool offline = false;
  bool dry_run = false;
  bool quarantines_the_rest = false;
  NetworkPolicy network;
};

// What lasts from one blob to the next.
struct Workshop {
  Workshop(const RepairOptions& chosen, verify::Engine& shared_engine)
      : options(chosen),
        engine(shared_engine),
        local(options.from, engine),
        remote(options.network, engine.context().pace) {}

  const RepairOptions& options;
  verify::Engine& engine;
  LocalSources local;
  Remote remote;
  std::vector<Held> quarantined;
  std::uint64_t bytes_fetched = 0;
};

// Mends one blob, from the cheapest source that has its bytes. Both calls throw SourceFailed if
// none has; Refusal, io::Error or Interrupted if the fault lies here.
class Mender {
 public:
  Mender(Workshop& workshop, const Inventory& store, const Blob& blob,
         const verify::Outcome& judged, Finding& finding);

  // Gives the outcome of the new file.
  verify::Outcome mend();
  // Says in the finding what `mend` would do. Writes nothing, and opens no connection.
  void tell_plan();

 private:
  [[nodiscard]] std::string own_path() const { return store_.path_to(blob_.path); }
  [[nodiscard]] std::vector<std::string> quarantined_copies(bool of_this_blob) const;
  std::optional<LocalSource> find_locally();
  // The damaged file with the most to save.
  [[nodiscard]] std::optional<std::string> base_to_patch() const;
  // Nothing if its bytes are not for `receiver`, who will own the copy.
  std::optional<io::File> open_base(io::Owner receiver);
  Ranges bad_segments_of(const std::string& path);
  [[nodiscard]] std::vector<Address> usable_addresses() const;

  void rebuild_from_network(Workpiece& copy);
  void rebuild_from(const Address& address, Workpiece& copy);
  Ranges prepare_patch(Workpiece& copy, std::uint64_t size);
  bool is_right(const Workpiece& copy);

  Workshop& shop_;
  const Inventory& store_;
  const Blob& blob_;
  const verify::Outcome& judged_;
  Finding& finding_;
  std::optional<std::uint64_t> size_;
  verify::Outcome last_verdict_;
  std::string how_;
};

}  // namespace blobcheck::repair
