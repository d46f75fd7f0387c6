#include "support/scratch.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "platform/paths.h"
#include "platform/process.h"
#include "support/system_calls.h"

namespace blobcheck::test {

// With GCC, its narrow text is UTF-8 on Windows too.
namespace fs = std::filesystem;

std::string read_file(const std::string& path) {
  const std::ifstream file(fs::path(path), std::ios::binary);
  if (!file) {
    throw std::runtime_error("cannot read " + path);
  }
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

Scratch::Scratch()
    : root_((platform::resolved_path(platform::temporary_directory()) /
             ("blobcheck-test-" + platform::random_name()))
                .string()) {
  fs::create_directory(root_);
  fs::permissions(root_, fs::perms::owner_all);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Scratch::path(const std::string& relative) const {
  return relative.empty() ? root_ : (Path(root_) / relative).make_preferred().string();
}

std::string Scratch::place_for(const std::string& relative) const {
  fs::create_directories(fs::path(path(relative)).parent_path());
  return path(relative);
}

std::string Scratch::read(const std::string& relative) const {
  return read_file(path(relative));
}

bool Scratch::exists(const std::string& relative) const {
  return fs::exists(fs::symlink_status(path(relative)));
}

std::vector<std::string> Scratch::files(const std::string& directory) const {
  std::vector<std::string> found;
  if (exists(directory)) {
    for (const auto& entry : fs::recursive_directory_iterator(path(directory))) {
      if (!fs::is_directory(entry.symlink_status())) {
        found.push_back(entry.path().generic_string().substr(root_.size() + 1));
      }
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

void Scratch::write(const std::string& relative, std::string_view bytes) const {
  // Emptying the file first would make ext4 flush it, which is slow.
  const auto mode = exists(relative) ? std::ios::in | std::ios::out : std::ios::out;
  std::ofstream file(fs::path(place_for(relative)), mode | std::ios::binary);
  if (!(file << bytes << std::flush)) {
    throw std::runtime_error("cannot write " + path(relative));
  }
  file.close();
  fs::resize_file(path(relative), bytes.size());
}

void Scratch::make_directory(const std::string& relative) const {
  fs::create_directories(path(relative));
}

void Scratch::make_pipe(const std::string& relative) const {
  make_named_pipe(place_for(relative));
}

void Scratch::link(const std::string& relative, const std::string& target) const {
  fs::create_symlink(target, place_for(relative));
}

void Scratch::hard_link(const std::string& relative, const std::string& existing) const {
  fs::create_hard_link(path(existing), place_for(relative));
}

void Scratch::remove(const std::string& relative) const {
  fs::remove_all(path(relative));
}

void Scratch::backdate(const std::string& relative, std::chrono::seconds age) const {
  fs::last_write_time(path(relative), fs::file_time_type::clock::now() - age);
}

ScopedVariable::ScopedVariable(const char* name, const std::optional<std::string>& value)
    : name_(name), earlier_(platform::environment(name)) {
  set_variable(name, value);
}

ScopedVariable::~ScopedVariable() {
  set_variable(name_, earlier_);
}

}  // namespace blobcheck::test
