#include "domain/step.h"

#include <algorithm>
#include <tuple>

namespace blobcheck {

void order_advice(std::vector<Step>& steps) {
  using Purpose = Step::Purpose;
  const auto rank = [](const Step& step) { return std::tie(step.purpose, step.command); };
  std::stable_sort(steps.begin(), steps.end(),
                   [&](const Step& a, const Step& b) { return rank(a) < rank(b); });
  steps.erase(std::unique(steps.begin(), steps.end(),
                          [&](const Step& a, const Step& b) { return rank(a) == rank(b); }),
              steps.end());
  if (steps.empty()) {
    return;
  }
  const Purpose first = steps.front().purpose;
  // A pull could swap the model that a repair has just repaired, and damage comes before a recheck.
  std::erase_if(steps, [&](const Step& step) {
    return step.purpose != first && (first == Purpose::repair || step.purpose == Purpose::recheck);
  });
}

}  // namespace blobcheck
