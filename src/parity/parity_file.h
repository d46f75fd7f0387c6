#pragma once

#include <optional>
#include <vector>

#include "base/ranges.h"
#include "domain/digest.h"
#include "parity/access.h"
#include "parity/bands.h"
#include "parity/layout.h"
#include "parity/plan.h"

namespace blobcheck::parity {

class ReedSolomon;

// In whole slices, of which the blob's last may be short. Sorted and joined.
struct Damage {
  Ranges wrong;
  // Of those, the fewest that must come from elsewhere before the rest can be rebuilt.
  Ranges beyond_parity;
};

class ParityFile {
 public:
  // Nothing unless it is parity for this digest, in a version that this release reads.
  static std::optional<ParityFile> open(Read file, std::uint64_t file_size, const Digest& digest);

  [[nodiscard]] const Plan& plan() const;
  // Whether every byte of it is as it was written.
  [[nodiscard]] bool is_intact(const Threads& threads) const;

  // Where both records of a stripe are lost, whatever can be read of it counts as intact.
  // So do the slices that `suspect` does not touch, if it is given; they are not read.
  [[nodiscard]] Damage locate(const Read& blob, const Threads& threads,
                              const Ranges* suspect = nullptr) const;
  // Whether these are the correct bytes for the slice that starts there, as far as its CRC shows.
  [[nodiscard]] bool is_right(std::span<const std::byte> slice, std::uint64_t offset) const;
  // Writes the correct bytes for `wrong`, reading only the stripes that it touches. False if that
  // is more than the parity repairs; some may have been written by then. It writes whole slices,
  // each of which has matched its CRC, and reads none of those from `blob`.
  [[nodiscard]] bool rebuild(const Ranges& wrong, const Read& blob, const Write& repaired,
                             const Threads& threads) const;

 private:
  struct Stripe;

  ParityFile(Read file, std::uint64_t file_size, const Plan& plan, const Block& header);

  [[nodiscard]] std::optional<Crcs> record_in(std::uint64_t table, std::uint64_t stripe) const;
  [[nodiscard]] std::optional<Crcs> record_of(std::uint64_t stripe) const;
  [[nodiscard]] std::vector<Stripe> stripes_of(Band band) const;
  [[nodiscard]] std::vector<Stripe> examine(Band band, const Read& blob,
                                            const std::vector<bool>& is_suspect) const;
  [[nodiscard]] std::vector<std::uint64_t> flag_slices(const Ranges& ranges,
                                                       std::vector<bool>& flags) const;
  [[nodiscard]] bool rebuild_band(Band band, const std::vector<bool>& is_wrong,
                                  const ReedSolomon& code, const Read& blob,
                                  const Write& repaired) const;

  Read file_;
  std::uint64_t file_size_;
  Plan plan_;
  Block header_;
};

}  // namespace blobcheck::parity
