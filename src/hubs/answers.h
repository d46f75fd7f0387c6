#pragma once

#include <map>
#include <string>
#include <utility>

#include "net/source_failed.h"

namespace blobcheck::hubs {

// Hubs ration their look-ups, so no question is asked twice, even if it failed.
template <typename Answer>
class Answers {
 public:
  // What this and `keep` return stays valid for as long as this does.
  template <typename Ask>
  const Answer& to(const std::string& question, const Ask& ask) {
    if (const auto known = answers_.find(question); known != answers_.end()) {
      return known->second;
    }
    if (const auto failed = failures_.find(question); failed != failures_.end()) {
      throw net::SourceFailed(failed->second);
    }
    try {
      return keep(question, ask());
    } catch (const net::SourceFailed& failure) {
      failures_.emplace(question, failure);
      throw;
    }
  }

  // An earlier answer stands.
  const Answer& keep(const std::string& question, Answer answer) {
    return answers_.try_emplace(question, std::move(answer)).first->second;
  }

 private:
  std::map<std::string, Answer> answers_;
  std::map<std::string, net::SourceFailed> failures_;
};

}  // namespace blobcheck::hubs
