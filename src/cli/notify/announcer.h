#pragma once

#include <optional>

#include "cli/notify/event_program.h"
#include "cli/notify/notifier.h"
#include "cli/options.h"
#include "operations/watch.h"

namespace blobcheck::cli {

// Gives each event to the log, and to --notify and --on-event, whose troubles go to the log too.
class Announcer : public operations::WatchListener {
 public:
  Announcer(const Options& options, operations::WatchListener& log);

  void on_event(const Event& event) override;
  void on_pulse() override;

 private:
  operations::WatchListener& log_;
  std::optional<Notifier> notifier_;
  std::optional<EventProgram> program_;
};

}  // namespace blobcheck::cli
