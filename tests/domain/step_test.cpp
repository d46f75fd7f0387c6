#include "domain/step.h"

#include <algorithm>

#include "support/testing.h"

namespace blobcheck {
namespace {

using Purpose = Step::Purpose;

Texts programs_of(std::vector<Step> steps) {
  order_advice(steps);
  Texts programs;
  for (const Step& step : steps) {
    programs.push_back(step.command.at(0));
  }
  return programs;
}

TEST_CASE("steps come in the order of their purposes, each once, whatever order they were in") {
  const std::vector<Step> all{{Purpose::quarantine, {"z"}},
                              {Purpose::prepare, {"rm"}},
                              {Purpose::refetch, {"a"}},
                              {Purpose::refetch, {"a"}},
                              {Purpose::refetch, {"b"}}};
  std::vector<std::size_t> order{0, 1, 2, 3, 4};
  do {
    std::vector<Step> steps(all.size());
    std::transform(order.begin(), order.end(), steps.begin(), [&](auto i) { return all[i]; });
    CHECK(programs_of(steps) == Texts{"z", "rm", "a", "b"});
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_CASE("nothing follows a repair, and another check is advised only where no damage is") {
  const Step pull{Purpose::refetch, {"pull"}};
  const Step check{Purpose::recheck, {"check"}};
  CHECK(programs_of({pull, check, {Purpose::repair, {"repair"}}}) == Texts{"repair"});
  CHECK(programs_of({check, pull}) == Texts{"pull"});
  CHECK(programs_of({check}) == Texts{"check"});
}

}  // namespace
}  // namespace blobcheck
