// A handle on a directory keeps others from renaming the directories above it. So a store gets one
// Listener at its top, which hears the whole tree, and the watches below only pick from what that
// hears.

#include "platform/change_feed.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/units.h"
#include "platform/paths.h"
#include "platform/windows/file_facts.h"
#include "platform/windows/spelling.h"
#include "platform/windows/volume.h"

namespace blobcheck::platform {
namespace {

constexpr DWORD kNameChanges = FILE_NOTIFY_CHANGE_FILE_NAME | FILE_NOTIFY_CHANGE_DIR_NAME;
constexpr DWORD kContentChanges = kNameChanges | FILE_NOTIFY_CHANGE_SIZE |
                                  FILE_NOTIFY_CHANGE_LAST_WRITE | FILE_NOTIFY_CHANGE_ATTRIBUTES |
                                  FILE_NOTIFY_CHANGE_SECURITY;
constexpr std::size_t kMostChangesAtOnce = 20'000;

// What paths are compared by. It ends in a slash.
std::wstring key_of(const Path& real_path) {
  const std::wstring key = folded(real_path.native());
  return key.ends_with(L'\\') ? key : key + L'\\';
}

}  // namespace

// Each hears all that the one before it does.
enum class Reach : std::uint8_t { names, entries, tree };

struct Listener {
  File directory;
  FileNumber number;
  std::wstring key;
  Reach reach;
  OVERLAPPED request{};
  alignas(DWORD) std::array<std::byte, 64 * kKiB> news{};

  Code ask() {
    request = {};
    return code_of_call(ReadDirectoryChangesW(
        handle_of(directory), news.data(), static_cast<DWORD>(news.size()), reach == Reach::tree,
        reach == Reach::names ? kNameChanges : kContentChanges, nullptr, &request, nullptr));
  }

  // The request then ends as aborted.
  void close() { directory = File(File::Handle::none, {}); }
};

struct Watch {
  FileNumber number;
  std::wstring key;
  ChangeFeed::Detail detail = ChangeFeed::Detail::names;
  std::shared_ptr<Listener> listener;
};

struct ChangeFeed::Handles {
  File port = adopt(CreateIoCompletionPort(INVALID_HANDLE_VALUE, nullptr, 0, 1), {});
  std::mutex mutex;
  std::int32_t last_id = 0;
  std::map<FileNumber, WatchId> by_number;
  std::map<std::wstring, WatchId> by_key;
  std::map<WatchId, Watch> watches;
  // Those with a request under way, whose memory the system may still write to.
  std::map<OVERLAPPED*, std::shared_ptr<Listener>> listeners;

  std::shared_ptr<Listener> listener_for(const Path& directory, Reach reach);
  std::shared_ptr<Listener> start_listener(const Path& directory, FileNumber number, Reach reach);
  void give_listener(Watch& watch, std::shared_ptr<Listener> listener);
  void forget_key(WatchId watch);
  void take_news(OVERLAPPED* request, DWORD bytes, Code code, std::vector<Change>& changes);
  void tell(const Listener& listener, const FILE_NOTIFY_INFORMATION& news,
            std::vector<Change>& changes) const;
};

std::shared_ptr<Listener> ChangeFeed::Handles::listener_for(const Path& directory, Reach reach) {
  const FileNumber number = number_of(open_path(directory, {}).or_throw(Operation::watch));
  const std::wstring key = key_of(directory);
  {
    const std::lock_guard lock(mutex);
    for (const auto& [request, listener] : listeners) {
      const bool hears_it =
          key == listener->key ? listener->number == number && listener->reach >= reach
                               : listener->reach == Reach::tree && key.starts_with(listener->key) &&
                                     listener->number.volume == number.volume;
      if (hears_it && is_open(listener->directory)) {
        return listener;
      }
    }
  }
  return start_listener(directory, number, reach);
}

std::shared_ptr<Listener> ChangeFeed::Handles::start_listener(const Path& directory,
                                                              FileNumber number, Reach reach) {
  HANDLE handle =
      CreateFileW(long_spelling(directory).c_str(), FILE_LIST_DIRECTORY, kShareAll, nullptr,
                  OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OVERLAPPED, nullptr);
  check(Operation::watch, directory, code_of_call(handle != INVALID_HANDLE_VALUE));
  auto listener = std::make_shared<Listener>(
      Listener{adopt(handle, directory), number, key_of(directory), reach});
  const std::lock_guard lock(mutex);
  if (CreateIoCompletionPort(handle, handle_of(port), 0, 0) == nullptr ||
      listener->ask() != ERROR_SUCCESS) {
    throw Error(Operation::watch, directory, usual_error(ErrorKind::no_space));  // So it is polled.
  }
  return listeners[&listener->request] = listener;
}

void ChangeFeed::Handles::give_listener(Watch& watch, std::shared_ptr<Listener> listener) {
  std::swap(watch.listener, listener);
  if (listener && listener.use_count() <= 2) {  // This one, and that in `listeners`.
    listener->close();
  }
}

// Another file may have got the path since.
void ChangeFeed::Handles::forget_key(WatchId watch) {
  if (const auto found = by_key.find(watches.at(watch).key);
      found != by_key.end() && found->second == watch) {
    by_key.erase(found);
  }
}

void ChangeFeed::Handles::take_news(OVERLAPPED* request, DWORD bytes, Code code,
                                    std::vector<Change>& changes) {
  const std::lock_guard lock(mutex);
  Listener& listener = *listeners.at(request);
  if (!is_open(listener.directory)) {
    listeners.erase(request);
    return;
  }
  const bool has_overflowed =
      code == ERROR_NOTIFY_ENUM_DIR || (code == ERROR_SUCCESS && bytes == 0);
  for (DWORD at = 0, step = 1; code == ERROR_SUCCESS && at < bytes && step != 0; at += step) {
    const auto& news = *reinterpret_cast<const FILE_NOTIFY_INFORMATION*>(&listener.news.at(at));
    tell(listener, news, changes);
    step = news.NextEntryOffset;
  }
  // A directory that is being deleted fails the request, and goes once we let go of it.
  const bool goes_on = (code == ERROR_SUCCESS || has_overflowed) && listener.ask() == ERROR_SUCCESS;
  if (has_overflowed || !goes_on) {
    changes.push_back({Change::Kind::lost});
  }
  if (!goes_on) {
    listener.close();
    listeners.erase(request);
  }
}

void ChangeFeed::Handles::tell(const Listener& listener, const FILE_NOTIFY_INFORMATION& news,
                               std::vector<Change>& changes) const {
  const std::wstring below(static_cast<const wchar_t*>(news.FileName),
                           news.FileNameLength / sizeof(wchar_t));
  const std::size_t name_start = below.rfind(L'\\') + 1;
  const bool is_write = news.Action == FILE_ACTION_MODIFIED;
  const auto tell_watch_of = [&](const std::wstring& inner, const std::wstring& name) {
    const auto found = by_key.find(listener.key + folded(inner));
    if (found != by_key.end() &&
        (!is_write || watches.at(found->second).detail == Detail::content)) {
      changes.push_back(
          {is_write ? Change::Kind::written : Change::Kind::other, found->second, narrow(name)});
    }
    return found != by_key.end();
  };
  const bool is_known = tell_watch_of(below.substr(0, name_start), below.substr(name_start));
  tell_watch_of(below + L'\\', {});
  // A writer may have used a directory's short name, such as MANIFE~1.
  if (!is_known && below.find(L'~') < name_start) {
    changes.push_back({Change::Kind::lost});
  }
}

ChangeFeed::ChangeFeed() : handles_(std::make_unique<Handles>()) {}

ChangeFeed::~ChangeFeed() {
  for (const auto& [request, listener] : handles_->listeners) {
    listener->close();
  }
  for (int tries = 0; !handles_->listeners.empty() && tries < 100; ++tries) {
    (void)wait(std::chrono::milliseconds(10));
  }
  if (!handles_->listeners.empty()) {
    std::ignore = handles_.release();  // A disk that hangs may yet write to them.
  }
}

WatchId ChangeFeed::add(const Path& path, Detail detail) {
  const File file = open_path(path, {}).or_throw(Operation::watch);
  const Path real = final_path_of(file).value_or(absolute_path(path));
  const FileNumber number = number_of(file);
  std::shared_ptr<Listener> listener;
  // A share is polled. Asking it for more news could hang the thread that waits.
  if (!volume_of(file).is_remote) {
    const Reach reach = detail == Detail::content ? Reach::tree : Reach::names;
    listener = type_of(file) == FileType::directory
                   ? handles_->listener_for(real, reach)
                   : handles_->listener_for(real.parent_path(), Reach::entries);
  }
  const std::lock_guard lock(handles_->mutex);
  const auto [place, is_new] =
      handles_->by_number.try_emplace(number, static_cast<WatchId>(handles_->last_id + 1));
  handles_->last_id += is_new ? 1 : 0;
  Watch& watch = handles_->watches[place->second];
  if (watch.key != key_of(real)) {
    handles_->forget_key(place->second);
  }
  // One who wants only names must not take the listener of one who wants more.
  if (detail >= watch.detail || !watch.listener || !is_open(watch.listener->directory) ||
      watch.key != key_of(real)) {
    handles_->give_listener(watch, std::move(listener));
  }
  watch.number = number;
  watch.key = key_of(real);
  watch.detail = std::max(watch.detail, detail);
  return handles_->by_key[watch.key] = place->second;
}

void ChangeFeed::remove(WatchId watch) {
  const std::lock_guard lock(handles_->mutex);
  const auto found = handles_->watches.find(watch);
  if (found == handles_->watches.end()) {
    return;
  }
  handles_->give_listener(found->second, nullptr);
  handles_->forget_key(watch);
  handles_->by_number.erase(found->second.number);
  handles_->watches.erase(found);
}

std::vector<Change> ChangeFeed::wait(std::chrono::milliseconds longest) {
  std::vector<Change> changes;
  auto patience = static_cast<DWORD>(std::clamp<std::int64_t>(longest.count(), 0, MAXLONG));
  for (std::size_t turn = 0; std::max(turn, changes.size()) < kMostChangesAtOnce; ++turn) {
    DWORD bytes = 0;
    ULONG_PTR unused = 0;
    OVERLAPPED* request = nullptr;
    const Code code = code_of_call(GetQueuedCompletionStatus(
        handle_of(handles_->port), &bytes, &unused, &request, std::exchange(patience, 0)));
    if (request != nullptr) {
      handles_->take_news(request, bytes, code, changes);
    } else if (code != ERROR_SUCCESS) {
      break;
    }
  }
  return changes;
}

void ChangeFeed::wake() {
  PostQueuedCompletionStatus(handle_of(handles_->port), 0, 0, nullptr);
}

}  // namespace blobcheck::platform
