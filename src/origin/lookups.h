#pragma once

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "engine/settings.h"
#include "hubs/hub.h"
#include "net/api.h"
#include "origin/sampling.h"

namespace blobcheck::origin {

// The connections to all hubs. A hub keeps its answers, so a question that is put beside the
// hashing costs nothing when it is put again.
class Lookups {
 public:
  Lookups(const net::NetworkPolicy& policy, const engine::Context& context);
  Lookups(const Lookups&) = delete;
  Lookups& operator=(const Lookups&) = delete;
  ~Lookups() { wait(); }

  // From any thread. The questions are put in order, on a thread of their own.
  void ask_ahead(std::function<void()> question);
  // Until this returns, only those questions may use the rest.
  void wait();

  // These throw net::SourceFailed or Stopped, and so does the result of the second.
  hubs::Publisher& publisher(std::string_view hub);
  PublishedBytes bytes_of(const hubs::PublishedFile& file);

  [[nodiscard]] const net::Api& api() const { return api_; }

 private:
  void answer_questions();

  const engine::Context& context_;
  net::Api api_;
  std::map<std::string_view, std::unique_ptr<hubs::Publisher>> publishers_;
  std::mutex mutex_;  // For the three below.
  std::deque<std::function<void()>> questions_;
  bool is_answering_ = false;
  std::future<void> answering_;
};

}  // namespace blobcheck::origin
