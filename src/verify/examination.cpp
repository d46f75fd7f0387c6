#include "verify/examination.h"

#include <algorithm>
#include <limits>

#include "engine/chunk_reader.h"
#include "engine/judge.h"
#include "engine/zeros.h"
#include "formats/model_file.h"
#include "formats/zero_runs.h"
#include "platform/range_reader.h"
#include "platform/safe_path_walk.h"
#include "verify/bounded_reader.h"
#include "verify/diagnosis.h"

namespace blobcheck::verify {
namespace {

constexpr std::size_t kLongestZeroRead = kMiB;

// As far as time allows.
std::uint64_t count_leading_zeros(BoundedReader& file, std::uint64_t size,
                                  const StopCondition& stop) {
  std::uint64_t zeros = 0;
  for (std::size_t step = platform::kPageBytes; zeros < size && (zeros == 0 || !stop.is_met());
       step = std::min(2 * step, kLongestZeroRead)) {
    const auto bytes = file.read({zeros, std::min<std::uint64_t>(step, size - zeros)});
    if (!is_all_zero(bytes)) {
      break;
    }
    zeros += bytes.size();
  }
  return zeros;
}

void read_structure(Examination& seen, const Question& question, const engine::Context& context) {
  using Shape = formats::Structure::Shape;
  BoundedReader file(question.path, question.distrusts_cache, context);
  const formats::Bytes bytes = file.bytes(seen.info.size());
  Ranges damage = question.damage;
  if (const Evidence* const evidence = question.evidence; evidence != nullptr) {
    TensorLayout layout;
    formats::examine(bytes, question.format, {}, &layout);
    std::ranges::copy_if(
        evidence->zeros.runs, std::back_inserter(seen.own_zeros),
        [&](ByteRange run) { return formats::follows_rows(bytes, layout.tensors, run); });
    damage = without(damage, seen.own_zeros);
  }
  if (question.may_be_cut) {
    damage.push_back(
        {seen.info.size(), std::numeric_limits<std::uint64_t>::max() - seen.info.size()});
  }
  seen.structure = question.layout ? formats::examine_tensor_data(bytes, *question.layout, damage)
                                   : formats::examine(bytes, question.format, damage);
  if (question.counts_zeros && seen.structure.shape == Shape::no_model) {
    if (auto other = formats::examine(bytes, ModelFormat::any); other.is_unloadable) {
      seen.structure = std::move(other);  // A web page, say.
    }
  }
  if (question.counts_zeros && (seen.structure.shape == Shape::zero_header ||
                                seen.structure.shape == Shape::no_model || question.layout)) {
    seen.leading_zeros = count_leading_zeros(file, seen.info.size(), context.stop);
  }
  seen.bytes_read = file.bytes_read();
  // These quote the file, so root must not have been led to it by the symlink of a user who may not
  // read it.
  const bool quotes = !seen.structure.fault.empty() || !seen.structure.damaged_tensors.empty();
  if (!file.info().is_unchanged(seen.info) ||
      (quotes && !platform::open_guarded(question.path).info().is_same_file(seen.info))) {
    throw engine::FileChanged();
  }
}

template <ModelFormat Format>
bool is_loadable(std::span<const std::byte> content) {
  const formats::Structure structure = formats::examine(formats::bytes_in(content), Format);
  return !structure.is_unloadable && structure.split_count <= 1;
}

}  // namespace

std::optional<engine::Outcome> failure_in(const std::function<void()>& reading, const Path& path,
                                          const platform::FileInfo& info) {
  using Status = engine::Outcome::Status;
  try {
    reading();
    return std::nullopt;
  } catch (const platform::Error& error) {
    engine::Outcome failure{.info = info};
    engine::mark_unreadable(failure, path, error.cause());
    return failure;
  } catch (const engine::FileChanged&) {
    return engine::Outcome{
        .status = Status::unstable, .info = info, .detail = engine::kChangedWhileRead};
  } catch (const Stopped&) {
    return engine::Outcome{.status = Status::not_reached, .info = info};
  }
}

Examination examine(const Question& question, const engine::Context& context) {
  Examination seen;
  const auto look = [&] {
    if (context.stop.is_overdue()) {
      throw Stopped();
    }
    const auto info = context.disk.examine(question.path);
    seen.info = info.value_or(platform::FileInfo());
    if (!info) {
      engine::mark_absent(seen.failure.emplace(), question.path);
    } else if (info->type != FileType::regular) {
      seen.failure = {.status = engine::Outcome::Status::not_a_file, .info = *info};
    } else {
      read_structure(seen, question, context);
    }
  };
  if (auto failure = failure_in(look, question.path, seen.info)) {
    return {.failure = std::move(failure), .info = seen.info};
  }
  return seen;
}

std::uint64_t trailing_zeros(const Path& path, const engine::Context& context) {
  try {
    BoundedReader file(path, false, context);
    const std::uint64_t size = file.info().size();
    std::uint64_t start = size;
    for (std::size_t step = platform::kPageBytes; start > 0;
         step = std::min(2 * step, kLongestZeroRead)) {
      const std::uint64_t length = std::min<std::uint64_t>(step, start);
      const auto bytes = file.read({start - length, length});
      const auto last = std::find_if(bytes.rbegin(), bytes.rend(),
                                     [](std::byte byte) { return byte != std::byte{0}; });
      start -= static_cast<std::uint64_t>(last - bytes.rbegin());
      if (last != bytes.rend()) {
        break;
      }
    }
    return size - start;
  } catch (const std::exception&) {
    return 0;
  }
}

engine::Target::ContentTest test_for_loadable(ModelFormat format) {
  switch (format) {
    case ModelFormat::gguf:
      return is_loadable<ModelFormat::gguf>;
    case ModelFormat::safetensors:
      return is_loadable<ModelFormat::safetensors>;
    case ModelFormat::archive:
      return is_loadable<ModelFormat::archive>;
    case ModelFormat::onnx:
      return is_loadable<ModelFormat::onnx>;
    case ModelFormat::binary:
      return is_loadable<ModelFormat::binary>;
    case ModelFormat::tensor_data:
      return is_loadable<ModelFormat::tensor_data>;
    case ModelFormat::companion:
      return is_loadable<ModelFormat::companion>;
    case ModelFormat::any:
      break;
  }
  return is_loadable<ModelFormat::any>;
}

}  // namespace blobcheck::verify
