#pragma once

#include <array>
#include <stdexcept>
#include <string_view>

// Each target gives arbitrary bytes to a parser, and throws if the result breaks a promise.
// It returns whether the parser accepted them.
namespace blobcheck::fuzz {

bool manifest(std::string_view input);
bool tree(std::string_view input);
bool model_name(std::string_view input);
bool digest(std::string_view input);
bool escaping(std::string_view input);
bool units(std::string_view input);
bool checkpoints(std::string_view input);
bool stamp(std::string_view input);
bool turn(std::string_view input);
bool record(std::string_view input);
bool reports(std::string_view input);
bool challenge(std::string_view input);
bool token(std::string_view input);
bool content_range(std::string_view input);
bool hub(std::string_view input);
bool gguf(std::string_view input);
bool safetensors(std::string_view input);
bool zip(std::string_view input);
bool torch_legacy(std::string_view input);
bool onnx(std::string_view input);
bool whisper(std::string_view input);
bool checksum_list(std::string_view input);
bool sidecar(std::string_view input);
bool git_index(std::string_view input);
bool download_mark(std::string_view input);
bool git_config(std::string_view input);
bool weight_index(std::string_view input);
bool parity_file(std::string_view input);

struct Target {
  std::string_view name;  // Also of its file in corpus/.
  bool (*run)(std::string_view input);
};

constexpr std::array<Target, 28> kTargets{{
    {"manifest", manifest},
    {"tree", tree},
    {"model-name", model_name},
    {"digest", digest},
    {"escaping", escaping},
    {"units", units},
    {"checkpoints", checkpoints},
    {"stamp", stamp},
    {"turn", turn},
    {"record", record},
    {"reports", reports},
    {"challenge", challenge},
    {"token", token},
    {"content-range", content_range},
    {"hub", hub},
    {"gguf", gguf},
    {"safetensors", safetensors},
    {"zip", zip},
    {"torch-legacy", torch_legacy},
    {"onnx", onnx},
    {"whisper", whisper},
    {"checksum-list", checksum_list},
    {"sidecar", sidecar},
    {"git-index", git_index},
    {"download-mark", download_mark},
    {"git-config", git_config},
    {"weight-index", weight_index},
    {"parity", parity_file},
}};

inline void require(bool holds, const char* promise) {
  if (!holds) {
    throw std::logic_error(promise);
  }
}

}  // namespace blobcheck::fuzz
