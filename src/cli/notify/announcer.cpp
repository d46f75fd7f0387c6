#include "cli/notify/announcer.h"

#include <utility>

#include "platform/program.h"
#include "platform/user.h"

namespace blobcheck::cli {
namespace {

NewsContext news_context_of(const Options& options) {
  const operations::Request request = request_of(options);
  NewsContext context{.options = request.repeated_options,
                      .repair_options = request.repeated_repair_options,
                      .repairs = request.repairs};
  // A service's program may only have been unpacked.
  if (const auto own = platform::path_of_this_program();
      own && !platform::can_find_program(context.program)) {
    context.program = own->string();
  }
  return context;
}

}  // namespace

Announcer::Announcer(const Options& options, operations::WatchListener& log) : log_(log) {
  const auto warn = [&log](std::string message) {
    log.on_event({.kind = Event::Kind::warning, .message = std::move(message)});
  };
  if (options.notifies) {
    notifier_.emplace(news_context_of(options), warn);
  }
  if (!options.event_program.empty()) {
    program_.emplace(options.event_program, warn);
  }
}

void Announcer::on_event(const Event& event) {
  log_.on_event(event);
  if (notifier_) {
    notifier_->on_event(event);
  }
  if (program_) {
    program_->on_event(event);
  }
}

void Announcer::on_pulse() {
  log_.on_pulse();
  if (notifier_) {
    notifier_->on_pulse();
  }
  if (program_) {
    program_->on_pulse();
  }
}

}  // namespace blobcheck::cli
