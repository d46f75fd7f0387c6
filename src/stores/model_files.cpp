#include "stores/model_files.h"

#include <array>

#include "base/text.h"
#include "formats/memory.h"

namespace blobcheck::stores {
namespace {

bool begins_as_archive(const platform::File& file) {
  std::array<std::byte, 1024> start{};
  const std::span<const std::byte> bytes(start.data(), file.read_some(start, 0));
  return formats::examine(formats::bytes_in(bytes), ModelFormat::archive).shape !=
         formats::Structure::Shape::no_model;
}

}  // namespace

bool is_named_as_weights(std::string_view file_name) {
  return format_promised_by(file_name) && (!lower_case(file_name).ends_with(".bin") ||
                                           file_name.find("model") != std::string_view::npos);
}

bool is_model_file(const Builder& builder, const StorePath& path) {
  const auto format = format_promised_by(path.name());
  if (format != ModelFormat::archive) {
    return format.has_value();
  }
  builder.stop_if_overdue();
  try {
    const auto info = platform::info_of(builder.path_to(path));
    if (!info) {
      return is_named_as_weights(path.name());
    }
    return info->type == FileType::regular &&
           begins_as_archive(platform::File::open_to_read(builder.path_to(path)));
  } catch (const platform::Error& error) {
    return error.kind() != ErrorKind::denied || is_named_as_weights(path.name());
  }
}

}  // namespace blobcheck::stores
