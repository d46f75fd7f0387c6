#include "stores/files/training_runs.h"

#include <string>

#include "base/units.h"

namespace blobcheck::stores::files {
namespace {

bool is_numbered(std::string_view name, std::string_view stem) {
  return name.starts_with(stem) && parse_count(name.substr(stem.size()));
}

}  // namespace

bool is_sign_of_training(std::string_view file_name) {
  return file_name == "optimizer.pt" || file_name == "scheduler.pt" ||
         (file_name.starts_with("rng_state") && file_name.ends_with(".pth")) ||
         file_name.starts_with("events.out.tfevents");
}

bool is_named_as_training_save(const Path& file) {
  const std::string name = file.filename().string();
  const std::string directory = file.parent_path().filename().string();
  return name == "last.ckpt" || name.starts_with("epoch=") ||
         is_numbered(directory, "checkpoint-") || is_numbered(directory, "global_step") ||
         file.generic_string().find("/lightning_logs/") != std::string::npos;
}

}  // namespace blobcheck::stores::files
