#include "stores/model_files.h"

#include <algorithm>
#include <array>

#include <optional>
#include <span>
#include "base/shell.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/model_file.h"
#include "platform/process.h"
#include "stores/pieces.h"
#include "stores/sets.h"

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
         (is_blank || formats::examine(formats::bytes_in(bytes), ModelFormat::any).is_unloadable ||
          formats::examine(formats::bytes_in(bytes), format_promised_by(name).value()).shape !=
              formats::Structure::Shape::no_model);
}

std::optional<formats::Structure> structure_of_start(const Builder& builder, const StorePath& path,
                                                     ModelFormat format) {
  builder.stop_if_overdue();
  try {
    if (platform::is_regular_file(builder.path_to(path))) {
      std::array<std::byte, 1024> start{};
      const std::size_t length = platform::File::open_to_read(builder.path_to(path)).read(start, 0);
      return formats::examine(formats::bytes_in(std::span(start).first(length)), format);
    }
  } catch (const platform::Error&) {
    // Nothing then speaks for or against it.
  }
  return std::nullopt;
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

bool begins_as_model_file(const Builder& builder, const StorePath& path) {
  const auto structure = structure_of_start(builder, path, ModelFormat::any);
  return structure && (structure->shape == formats::Structure::Shape::intact ||
                       structure->shape == formats::Structure::Shape::truncated);
}

bool may_hold_weights(std::string_view file_name) {
  constexpr std::array<std::string_view, 30> kEndings{
      "engine",    "ggml",    "cbm",       "h5",       "hdf5",    "joblib", "keras", "litertlm",
      "llamafile", "mlmodel", "mnn",       "msgpack",  "nemo",    "npy",    "npz",   "ort",
      "ot",        "pb",      "pdiparams", "pdparams", "pickle",  "pkl",    "plan",  "pte",
      "rknn",      "tar",     "task",      "tflite",   "weights", "zip"};
  const std::string ending = lower_case(file_name.substr(file_name.rfind('.') + 1));
  if (ending == "bin") {
    return file_name != "training_args.bin";
  }
  return format_promised_by(file_name) || joined_name_of(file_name) ||
         ending.starts_with("data-") || std::ranges::count(kEndings, ending) > 0;
}

bool is_named_as_companion(std::string_view file_name) {
  if (file_name.starts_with('.')) {
    return false;
  }
  if (file_name.ends_with(".json")) {
    return !promises_weight_index(file_name);
  }
  const bool is_versioned_tokenizer =
      file_name.starts_with("tokenizer.model.v") && std::ranges::count(file_name, '.') == 2;
  return file_name == "tokenizer.model" || is_versioned_tokenizer || file_name == "spiece.model" ||
         file_name == "merges.txt" || file_name == "vocab.txt" ||
         file_name.ends_with(".bpe.model") || file_name.ends_with(".spm") ||
         file_name.ends_with(".tiktoken");
}

bool begins_as_bad_companion(const Builder& builder, const StorePath& path) {
  const auto structure = structure_of_start(builder, path, ModelFormat::companion);
  return structure && structure->is_unloadable;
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
