#pragma once

#include <list>
#include <vector>

#include "domain/report.h"
#include "operations/supervisor.h"
#include "stores/catalogue.h"

namespace blobcheck::operations {

// Finds the stores of a selection. A location that is slow to answer holds up none of the others.
class StoreFinder {
 public:
  StoreFinder(Supervisor& supervisor, const stores::Selection& selection);

  // The stores found since the last call, each once. It waits for at least one, and gives none when
  // no more will come.
  std::vector<stores::Store> next();
  [[nodiscard]] bool has_heard_from_all() const { return waiting_.empty() && unchecked_.empty(); }

  // All that `next` gave, in that order.
  [[nodiscard]] const std::vector<stores::Store>& found() const { return found_; }
  // For the locations that gave no answer.
  [[nodiscard]] std::vector<StoreReport> unchecked() const;

 private:
  struct Waiting {
    Path location;
    Pending<std::vector<stores::Store>> answer;
    bool is_spare = false;               // Another look-up answers for it.
    std::optional<stores::Store> known;  // If it is set, no work was started.
  };

  void start(const stores::Lookup& lookup, std::size_t shares);
  void take_answers(std::size_t given);

  Supervisor& supervisor_;
  std::optional<stores::Lookup> last_resort_;
  std::list<Waiting> waiting_;
  std::vector<stores::Store> found_;
  std::vector<StoreReport> unchecked_;
};

}  // namespace blobcheck::operations
