#include "platform/windows/spelling.h"

#include "platform/paths.h"

namespace blobcheck::platform {
namespace {

constexpr std::wstring_view kLongPrefix = LR"(\\?\)";
constexpr std::wstring_view kDevicePrefix = LR"(\\.\)";
constexpr std::wstring_view kNativePrefix = LR"(\??\)";
constexpr std::wstring_view kSharePrefix = LR"(UNC\)";

bool starts_with_drive(std::wstring_view text) {
  return text.size() >= 2 && text[1] == L':';
}

}  // namespace

std::wstring long_spelling(const Path& path) {
  std::wstring whole = absolute_path(path).native();
  if (whole.starts_with(kLongPrefix) || whole.starts_with(kDevicePrefix)) {
    return whole.replace(0, kLongPrefix.size(), kLongPrefix);
  }
  if (whole.starts_with(LR"(\\)")) {
    whole.replace(0, 2, kSharePrefix);
  }
  return whole.insert(0, kLongPrefix);
}

Path usual_spelling(std::wstring_view text) {
  std::wstring usual(text);
  if (text.starts_with(kLongPrefix) || text.starts_with(kNativePrefix)) {
    usual.erase(0, kLongPrefix.size());
    if (folded(usual.substr(0, kSharePrefix.size())) == kSharePrefix) {
      usual.replace(0, kSharePrefix.size(), LR"(\\)");
    } else if (!starts_with_drive(usual)) {
      usual.insert(0, kLongPrefix);
    }
  }
  if (starts_with_drive(usual)) {
    usual.replace(0, 1, folded(usual.substr(0, 1)));
  }
  return usual;
}

Path root_of(const Path& path) {
  const std::wstring text = path.native() + L'\\';
  const std::size_t last_name = text.starts_with(LR"(\\)") ? text.find(L'\\', 2) + 1 : 0;
  return text.substr(0, text.find(L'\\', last_name)) + L'\\';
}

std::wstring folded(std::wstring text) {
  const int length = static_cast<int>(text.size());
  LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, text.data(), length, text.data(), length,
                nullptr, nullptr, 0);
  return text;
}

std::optional<Path> final_path_of(const File& file) {
  const std::wstring text = text_from([&](wchar_t* room, DWORD size) {
    return GetFinalPathNameByHandleW(handle_of(file), room, size, VOLUME_NAME_DOS);
  });
  return text.empty() ? std::nullopt : std::optional(absolute_path(usual_spelling(text)));
}

std::optional<Path> true_path_of(const File& file) {
  std::optional<Path> path = final_path_of(file);
  // Some file systems give back the spelling by which the file was opened.
  if (path && path->size() < MAX_PATH && starts_with_drive(path->native())) {
    const std::wstring listed = text_from(
        [&](wchar_t* room, DWORD size) { return GetLongPathNameW(path->c_str(), room, size); });
    if (!listed.empty()) {
      return listed;
    }
  }
  return path;
}

}  // namespace blobcheck::platform
