#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/path.h"
#include "domain/inventory.h"

// What huggingface_hub takes from the environment, read as it reads it.
namespace blobcheck::hubs::huggingface {

constexpr std::array<std::string_view, 4> kRepoTypes{"model", "dataset", "space", "kernel"};

// With "~" and variables expanded.
std::optional<Path> path_variable(const char* name);
Path users_home();
Path token_file();

// Empty if the user has none, has chosen not to send it, or it could not be sent.
std::string users_token();

// The endpoint, which ends in a slash, with its token and whether it may be asked.
Origin site();
// The encoded path of a file completes its address.
Origin origin_of_revision(Origin hub, const std::string& project, const std::string& revision);

}  // namespace blobcheck::hubs::huggingface
