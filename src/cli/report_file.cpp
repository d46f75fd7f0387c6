#include "cli/report_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "platform/paths.h"
#include "platform/route.h"
#include "base/text.h"
#include "base/units.h"

namespace blobcheck::cli {
namespace {

class NotOurReport : public platform::Error {
 public:
  explicit NotOurReport(const std::string& message) : platform::Error(message, EEXIST) {}
};

// In any format, and of any version.
bool starts_as_report(std::string_view start) {
  const auto has = [&](std::string_view part) { return start.find(part) != start.npos; };
  const std::string_view line = start.substr(0, start.find('\n'));
  const std::string_view word = line.substr(0, line.find(' '));
  const bool tells_verdict = (word == "CLEAN" || word == "DAMAGED" || word == "INCOMPLETE") &&
                             line.find('/') < line.rfind(": ") && line.rfind(": ") != line.npos;
  return tells_verdict || word == "ERROR:" || start.starts_with("# HELP blobcheck_") ||
         (start.starts_with(R"({"schema":)") && has(R"("verdict":)")) ||
         (start.starts_with("<!doctype html>") && has(" - blobcheck</title>"));
}

const StoreReport* store_on(const platform::Route& route, const std::vector<StoreReport>& stores) {
  std::vector<std::string> places{route.real_path()};
  for (const platform::Route::Link& link : route.links()) {
    places.push_back(link.real_path);
  }
  for (const StoreReport& store : stores) {
    const std::string root = platform::resolved_path(store.path);
    const auto is_inside = [&](const std::string& place) {
      return platform::path_below(root, place + '/').has_value();
    };
    if (!store.kind.empty() && std::any_of(places.begin(), places.end(), is_inside)) {
      return &store;
    }
  }
  return nullptr;
}

void require_replaceable(const platform::Route& route, const platform::Folder& folder, const platform::FileInfo& old,
                         const std::vector<StoreReport>& stores) {
  const std::string target = route.real_path();
  if (old.type != platform::FileType::regular) {
    throw platform::Error("replace", target, EINVAL);
  }
  const auto is_report = [&] {
    return starts_as_report(folder.read_start(base_name(target), 4 * kKiB).value_or(""));
  };
  // Root's reports stay root's, also in a user's own folder.
  if (!route.allows(platform::Access::write, old) &&
      !(route.allows(platform::Access::change, folder.info()) && is_report())) {
    route.require(platform::Access::write, old);
  }
  const StoreReport* const store = store_on(route, stores);
  if (store != nullptr && old.size() > 0 && !is_report()) {
    throw NotOurReport(fmt::format(
        "it would replace a file of the store {} that is no blobcheck report; choose another name",
        store->path));
  }
}

}  // namespace

void publish_report(const std::string& path, std::string_view bytes,
                    const std::vector<StoreReport>& stores) {
  const auto explained = [&](const platform::Error& cause) {
    return platform::Error(fmt::format("cannot write the report {}: {}", path, cause.what()),
                     cause.code());
  };
  try {
    const platform::Route route(path);
    platform::Folder folder = route.open_parent();
    const std::string name = base_name(route.real_path());
    if (const auto old = folder.info(name)) {
      require_replaceable(route, folder, *old, stores);
    } else {
      route.require(platform::Access::write, folder.info());
    }
    folder.keep_own_files();
    folder.publish(name, bytes, platform::Durability::synced);
  } catch (const platform::LinkRefused& refusal) {
    throw explained(refusal);
  } catch (const NotOurReport& refusal) {
    throw explained(refusal);
  } catch (const platform::Error& error) {
    throw platform::Error("write the report", path, error.code());
  }
}

}  // namespace blobcheck::cli
