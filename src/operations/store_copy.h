#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "operations/copy.h"
#include "platform/process.h"
#include "repair/copy/limits.h"
#include "stores/copying.h"

namespace blobcheck::operations {

constexpr const char* kCopyStopped = "the run was stopped; run it again to go on from there";

struct CopyResult {
  CopyReport report;
  Report findings;  // For the history.
};

// The copy of one store. What keeps one model from arriving goes into the result, and the rest is
// thrown as Failure or Stopped.
class StoreCopy {
 public:
  StoreCopy(stores::CopyRoute route, const CopyRequest& request, const engine::Context& context,
            CopyResult& result);

  // Changes nothing.
  void plan(repair::RoomByMount& room);
  [[nodiscard]] std::uint64_t bytes_due() const;
  void run();
  // For the history.
  void add_findings();

 private:
  CopyReport& report() { return result_.report; }
  [[nodiscard]] std::uint64_t bytes_due(const ModelToCopy& model,
                                        std::set<StorePath>& counted) const;
  [[nodiscard]] CopiedModel::Fate fate_of(const ModelToCopy& model) const;
  [[nodiscard]] bool lacks_files_beside(const ModelToCopy& list) const;
  void add_to_report(const ModelToCopy& model, CopiedModel::Fate fate, std::uint64_t bytes,
                     std::string why_not);
  template <typename Work>
  bool attempt(const ModelToCopy& model, const Work& work);
  void begin_one(const ModelToCopy& model);
  void copy_one(const ModelToCopy& model, std::uint64_t bytes);
  void record_arrivals();
  void compare_with_listing();
  void add_findings_of(const stores::Store& store, const std::string& kind,
                       std::vector<Finding> findings);

  stores::CopyRoute route_;
  const CopyRequest& request_;
  const engine::Context& context_;
  CopyResult& result_;
  const std::int64_t began_ns_ = platform::nanoseconds_since_1970();
  Inventory wanted_;
  Inventory destination_;
  CopyPlan plan_;
  std::optional<repair::CopyJob> job_;
  std::optional<repair::StoreLock> lock_;
  std::vector<const ModelToCopy*> ready_;
  std::vector<StorePath> left_behind_;
  std::map<StorePath, const FileToCopy*> arrived_;
  std::vector<const FileToCopy*> unrecorded_;
  std::uint64_t unrecorded_bytes_ = 0;
  std::vector<Finding> damage_;
  std::vector<Finding> repaired_;
};

}  // namespace blobcheck::operations
