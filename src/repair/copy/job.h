#pragma once

#include <map>
#include <optional>
#include <string>

#include "domain/copy.h"
#include "repair/refusal.h"
#include "repair/store_lock.h"
#include "stores/store.h"
#include "verify/check.h"

// `copy` repairs a destination that lacks the model. It goes through these steps:
//
// 1. `survey` reads what the destination has already, and decides what is to be written.
// 2. `limits` refuses what its file system cannot hold, or has no room for.
// 3. `transfer` fills a StagedCopy for each file of one model, and reads it back from the disk.
// 4. `arrival` installs them all, and last what makes the model visible.
// 5. `carried_protection` brings the model's parity and checkpoints.
namespace blobcheck::repair {

// One path at the destination. Models may share it.
struct CopyTarget {
  bool is_due = true;  // False once it has the correct bytes.
  std::uint64_t size = 0;
  platform::FileInfo source;
  // The SHA-256 of its bytes, or else the digest that its blob has.
  std::optional<Digest> digest;
  bool has_edited_header = false;
  engine::Outcome there{.status = engine::Outcome::Status::absent};
  bool is_another_model = false;  // What is there.
  // What is there, if it has the right bytes but only as another name of the source's file.
  std::optional<platform::FileInfo> link_to_source;
  std::optional<Finding> fault;  // Of its source.
  std::string obstacle;          // Any other cause that keeps it from being written.
};

// The source is damaged, unreadable or changing.
class SourceFault : public Failure {
 public:
  SourceFault(const Inventory& source, Finding finding)
      : Failure(message_with_path(source, finding)), finding_(std::move(finding)) {}
  [[nodiscard]] const Finding& finding() const { return finding_; }

 private:
  Finding finding_;
};

struct CopyJob {
  const Inventory& source;
  const Inventory& destination;
  const stores::ApplicationRules& rules;
  const CopyPlan& plan;
  const engine::Context& context;
  bool replaces = false;
  bool is_dry_run = false;
  bool is_whole_directory = true;  // Else the source is one file of a plain directory.

  std::map<StorePath, CopyTarget> targets;
  std::optional<std::uint64_t> device;  // Of the destination, once that exists.
  bool direct_reads_were_refused = false;
  std::shared_ptr<LockShare> lock_share = std::make_shared<LockShare>();

  [[nodiscard]] const StopCondition& stop() const { return context.stop; }
  CopyTarget& target_of(const FileToCopy& file) { return targets.at(file.to); }
};

}  // namespace blobcheck::repair
