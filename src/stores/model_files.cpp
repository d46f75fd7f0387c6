#include "stores/model_files.h"

#include <algorithm>
#include <array>

#include "base/shell.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/model_file.h"
#include "platform/process.h"

namespace blobcheck::stores {
namespace {

bool begins_as_model(const platform::File& file, const std::string& name) {
  std::array<std::byte, 1024> start{};
  const std::span<const std::byte> bytes(start.data(), file.read(start, 0));
  if (formats::examine(formats::bytes_in(bytes), ModelFormat::binary).shape !=
      formats::Structure::Shape::no_model) {
    return true;
  }
  // What a power cut or a failed download leaves. Python has empty ".pth" files of its own.
  const bool is_blank = bytes.empty()
                            ? !name.ends_with(".pth")
                            : std::ranges::count(bytes, std::byte{0}) == std::ssize(start);
  return is_named_as_weights(name) &&
         (is_blank || formats::examine(formats::bytes_in(bytes), ModelFormat::any).is_unloadable);
}

}  // namespace

bool is_named_as_weights(std::string_view file_name) {
  const auto format = format_promised_by(file_name);
  return format && (format != ModelFormat::binary || lower_case(file_name).starts_with("ggml-"));
}

bool is_model_file(const Builder& builder, const StorePath& path) {
  const auto format = format_promised_by(path.name());
  if (!format || !is_ambiguous(*format)) {
    return format.has_value();
  }
  builder.stop_if_overdue();
  try {
    const auto info = platform::info_of(builder.path_to(path));
    if (!info) {
      return is_named_as_weights(path.name());
    }
    return info->type == FileType::regular &&
           begins_as_model(platform::File::open_to_read(builder.path_to(path)), path.name());
  } catch (const platform::Error& error) {
    return error.kind() != ErrorKind::denied || is_named_as_weights(path.name());
  }
}

bool is_partial_download(std::string_view file_name) {
  constexpr std::array<std::string_view, 8> kEndings{
      ".incomplete", ".downloadInProgress", ".part",       ".partial",
      ".crdownload", ".download",           ".opdownload", ".aria2"};
  return std::ranges::any_of(kEndings,
                             [&](std::string_view ending) { return file_name.ends_with(ending); });
}

bool is_being_written(const Path& path) {
  constexpr std::int64_t kMinute = 60 * kNanosPerSecond;
  const auto info = platform::info_if_known(path);
  const std::int64_t now = platform::nanoseconds_since_1970();
  // A file server's clock may be ahead, but a time far in the future is only wrong.
  return info && info->identity.mtime_ns > now - kMinute && info->identity.mtime_ns < now + kMinute;
}

std::string unverified_model_file(const Path& path) {
  return fmt::format(
      "the model file {} is not part of the store, so it was not verified: save its digest beside "
      "it as {}.sha256, and run {}",
      path, path.filename(), shell_line({"blobcheck", path.string()}));
}

}  // namespace blobcheck::stores
