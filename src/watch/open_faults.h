#pragma once

#include <functional>
#include <map>
#include <string>

#include "watch/store_tasks.h"

namespace blobcheck::watch {

// What is wrong in one store. It reports each fault once, and what is done about it.
class OpenFaults {
 public:
  OpenFaults(Tasks& tasks, Path root) : tasks_(tasks), root_(std::move(root)) {}

  // `path` is the finding's, or that of the blob which it makes unreachable.
  OpenFault& raise(const std::string& path, Finding finding, bool is_from_hash);
  void drop(const std::string& path) { by_path_.erase(path); }
  // The review's inventory was listed at `listed_at`. It has no say on a path that `is_hashed`.
  void take_review(const StoreReport& report, Moment listed_at,
                   const std::function<bool(const std::string&)>& is_hashed);
  void take_repair(const RepairBatch& batch, const StoreReport& report);
  void report_once(OpenFault& fault);

  // Null if there is none.
  OpenFault* find(const std::string& path);
  std::map<std::string, OpenFault>& all() { return by_path_; }
  [[nodiscard]] std::map<std::string, Finding> failed_repairs() const;

 private:
  void emit(Event::Kind kind, const Finding& finding);
  void note_failure(OpenFault& fault, const Finding& left);

  Tasks& tasks_;
  Path root_;
  std::map<std::string, OpenFault> by_path_;
};

}  // namespace blobcheck::watch
