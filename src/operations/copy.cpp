#include "operations/copy.h"

#include <algorithm>
#include <list>

#include "domain/history.h"
#include "operations/recording.h"
#include "operations/store_copy.h"
#include "operations/store_job.h"
#include "platform/paths.h"

namespace blobcheck::operations {
namespace {

void require_apart(const Path& source, const Path& destination) {
  if (const auto inner = StorePath::within(platform::resolved_path(source),
                                           platform::resolved_path(destination))) {
    throw BadRequest(fmt::format("the destination {} is {} the source {}", destination,
                                 inner->is_top() ? "the same as" : "inside", source));
  }
}

// For a single file, whose directory may well hold the destination.
void require_other_directory(const CopyRequest& request) {
  if (platform::resolved_path(request.source.parent_path()) ==
      platform::resolved_path(request.destination)) {
    throw BadRequest(fmt::format("{} is in {} already", request.source, request.destination));
  }
  // As one would tell `cp` the copy's name.
  if (request.source.has_extension() &&
      request.source.extension() == request.destination.extension() &&
      platform::is_absent(request.destination)) {
    throw BadRequest(fmt::format("the destination is a directory to copy into, such as {}",
                                 request.destination.parent_path()));
  }
}

// Within the part of the store that the source's path means.
bool has_wanted_model(const stores::CopyRoute& route, const std::string& name) {
  const stores::Store& store = route.source;
  const auto is_that_model = [&](const stores::NamedPart& part) {
    return store.rules.model_key(part.model) == store.rules.model_key(name);
  };
  return verify::has_model(store, route.listing, name) &&
         (store.parts.empty() || std::ranges::any_of(store.parts, is_that_model));
}

void require_models(const std::vector<stores::CopyRoute>& routes, const CopyRequest& request) {
  for (const std::string& name : request.models) {
    if (std::ranges::any_of(routes, [&](const auto& one) { return has_wanted_model(one, name); })) {
      continue;
    }
    for (const stores::CopyRoute& route : routes) {
      for (const Finding& finding : route.listing.findings) {
        if (finding.kind == FindingKind::unreadable && route.listing.may_hide_a_model(finding)) {
          throw Failure(fmt::format("the model {} was not found: {}", name,
                                    message_with_path(route.listing, finding)));
        }
      }
    }
    throw BadRequest(fmt::format("there is no model {} in {}", name, request.source));
  }
}

void copy_stores(const CopyRequest& request, const engine::Context& context, CopyResult& result) {
  require_apart(request.source, request.destination);
  std::vector<stores::CopyRoute> routes =
      stores::find_copy_routes(request.source, request.destination, context.stop);
  require_models(routes, request);
  if (routes.size() == 1) {
    result.report.destination = routes.front().destination.root;
  }
  std::list<StoreCopy> copies;
  for (stores::CopyRoute& route : routes) {
    if (route.is_whole_directory) {
      require_apart(route.source.root, request.destination);
    } else {
      require_other_directory(request);
    }
    copies.emplace_back(std::move(route), request, context, result);
  }
  repair::RoomByMount room;
  std::uint64_t bytes = 0;
  for (StoreCopy& copy : copies) {
    copy.plan(room);
    bytes += copy.bytes_due();
  }
  repair::require_room(room);
  context.meter.begin(Activity::copying, bytes);
  for (StoreCopy& copy : copies) {
    copy.run();
    copy.add_findings();
  }
}

}  // namespace

CopyReport copy(const Runtime& runtime, const CopyRequest& request, const Call& call) {
  Supervisor supervisor(runtime, call);
  const auto state = std::make_shared<CallState>(runtime, supervisor,
                                                 Request{.reading = request.reading}, StoreWork());
  auto result = supervisor.run([state, asked = request] {
    CopyRequest absolute = asked;
    absolute.source = platform::absolute_path(asked.source);
    absolute.destination = platform::absolute_path(asked.destination);
    CopyResult done{{.destination = absolute.destination, .is_dry_run = asked.dry_run}};
    const Runtime::Parts& parts = state->parts;
    std::optional<state::StoreState> saved;
    if (parts.state_directory) {
      saved.emplace(*parts.state_directory, absolute.source);
    }
    try {
      copy_stores(absolute,
                  {state->settings, state->stop, *parts.pool, *parts.disk, state->rate,
                   *state->meter, saved ? &*saved : nullptr},
                  done);
    } catch (const BadRequest&) {
      throw;
    } catch (const Failure& failure) {
      done.report.errors.push_back(failure.message());
    } catch (const Stopped&) {
      done.report.errors.emplace_back(kCopyStopped);
    }
    sort_unique(done.report.damaged_sources);
    return done;
  });
  if (!result) {
    return {.destination = request.destination,
            .errors = {"the run ended while a file system had not answered; check that both drives "
                       "or mounts are working, and run it again to go on from there"}};
  }
  if (runtime.parts().state_directory && !request.dry_run) {
    if (std::string problem = record_run(runtime, supervisor, {}, result->findings);
        !problem.empty()) {
      result->report.warnings.push_back(std::move(problem));
    }
  }
  return std::move(result->report);
}

}  // namespace blobcheck::operations
