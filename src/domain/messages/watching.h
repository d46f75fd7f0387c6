#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <variant>

#include "base/path.h"
#include "domain/finding.h"
#include "domain/message.h"
#include "domain/step.h"
#include "domain/system_error.h"

// What a watch has to say besides its findings.
namespace blobcheck::about_watching {

enum class Plain : std::uint8_t {
  not_read_yet,
  being_written,
  wrong_but_being_written,
  no_verdict_in_time,
  too_many_opens,
  replaced_while_open_waited,
  store_is_here,
  store_is_gone,
  log_is_not_read,
  task_failed,
  guard_needs_linux,
};

struct CannotGuard {
  SystemError error;
  bool operator==(const CannotGuard&) const = default;
};

struct Unguarded {
  Message cause;
  bool operator==(const Unguarded&) const = default;
};

struct Polled {
  Path place;
  bool is_at_limit = false;  // Or else its mount tells of no changes.
  bool operator==(const Polled&) const = default;
};

struct WillTryAgain {
  Action::Kind failed;
  Message cause;
  bool operator==(const WillTryAgain&) const = default;
};

struct NoSuchModelYet {
  std::string name;
  bool operator==(const NoSuchModelYet&) const = default;
};

struct Advice {
  Step step;
  bool operator==(const Advice&) const = default;
};

struct LinesDropped {
  std::uint64_t count = 0;
  bool operator==(const LinesDropped&) const = default;
};

using Topic = std::variant<Plain, CannotGuard, Unguarded, Polled, WillTryAgain, NoSuchModelYet,
                           Advice, LinesDropped>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_watching
