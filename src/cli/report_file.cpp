#include "cli/report_file.h"

#include <algorithm>

#include <fmt/core.h>
#include "base/store_path.h"
#include "base/units.h"
#include "operations/supervisor.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"

namespace blobcheck::cli {
namespace {

// A supervisor waits for StopCondition::kUntilGivenUp more.
constexpr std::chrono::seconds kTimeToWrite{1};

class NotOurReport : public Failure {
 public:
  using Failure::Failure;
};

// In any format, and of any version.
bool starts_as_report(std::string_view start) {
  const auto has = [&](std::string_view part) { return start.find(part) != start.npos; };
  const std::string_view line = start.substr(0, start.find('\n'));
  const std::string_view word = line.substr(0, line.find(' '));
  const bool has_verdict = (word == "CLEAN" || word == "DAMAGED" || word == "INCOMPLETE") &&
                           line.find_first_of("/\\") < line.rfind(": ") &&
                           line.rfind(": ") != line.npos;
  return has_verdict || word == "ERROR:" || start.starts_with("# HELP blobcheck_") ||
         (start.starts_with(R"({"schema":)") && has(R"("verdict":)")) ||
         (start.starts_with("<!doctype html>") && has(" - blobcheck</title>"));
}

bool is_report(const platform::Directory& directory, const std::string& name) {
  try {
    return starts_as_report(directory.read_start(name, 4 * kKiB).value_or(""));
  } catch (const platform::Error&) {
    return false;
  }
}

const Path* store_containing(const platform::SafePathWalk& walk, const std::vector<Path>& stores) {
  std::vector<Path> paths{walk.real_path()};
  for (const platform::SafePathWalk::Link& link : walk.links()) {
    paths.push_back(link.real_path);
  }
  for (const Path& store : stores) {
    const Path root = platform::resolved_path(store);
    const auto is_inside = [&](const Path& path) {
      return StorePath::within(root, path).has_value();
    };
    if (std::any_of(paths.begin(), paths.end(), is_inside)) {
      return &store;
    }
  }
  return nullptr;
}

void require_replaceable(const platform::SafePathWalk& walk, const platform::Directory& directory,
                         const platform::FileInfo& old, const std::vector<Path>& stores) {
  if (old.type != FileType::regular) {
    throw NotOurReport(
        fmt::format("it would replace {}; choose another name", with_article(old.type)));
  }
  const bool was_report = is_report(directory, walk.real_path().filename().string());
  // Root's reports stay root's, also in a user's own directory.
  if (!was_report || !walk.allows(platform::Access::change, directory.info())) {
    walk.require(platform::Access::write, old);
  }
  // Before any store is looked at, so that one that hangs does not cost its report.
  if (old.size() == 0 || was_report) {
    return;
  }
  if (const Path* const store = store_containing(walk, stores)) {
    throw NotOurReport(
        fmt::format("it would overwrite a file in the store {} that is not a blobcheck report; "
                    "choose another name",
                    store->string()));
  }
}

Failure not_written(const Path& path, const std::string& cause) {
  return Failure(fmt::format("cannot write the report {}: {}", path.string(), cause));
}

}  // namespace

void publish_report(const ReportFile& file) {
  try {
    const platform::SafePathWalk walk(file.path);
    platform::Directory directory = walk.open_parent();
    const std::string name = walk.real_path().filename().string();
    if (const auto old = directory.info(name)) {
      require_replaceable(walk, directory, *old, file.stores);
    } else {
      walk.require(platform::Access::write, directory.info());
    }
    directory.keep_own_files();
    directory.publish(name, file.bytes, platform::Durability::synced);
  } catch (const platform::SymlinkRefused& refusal) {
    throw not_written(file.path, refusal.message());
  } catch (const NotOurReport& refusal) {
    throw not_written(file.path, refusal.message());
  } catch (const platform::Error& error) {
    throw platform::Error(platform::Operation::write_report, file.path, error.cause());
  }
}

void publish_report_in_time(ReportFile file, const operations::Runtime& runtime) {
  const auto shared = std::make_shared<const ReportFile>(std::move(file));
  operations::Supervisor supervisor(runtime, {.deadline = kTimeToWrite});
  const auto publish = [shared] {
    publish_report(*shared);
    return true;
  };
  if (!supervisor.run(publish)) {
    throw not_written(shared->path, "its file system did not respond in time");
  }
}

}  // namespace blobcheck::cli
