#include "support/scratch.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace blobcheck::test {
namespace {

namespace fs = std::filesystem;

void set_variable(const char* name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name, value->c_str(), 1);
  } else {
    unsetenv(name);
  }
}

}  // namespace

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw std::runtime_error("cannot read " + path);
  }
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

Scratch::Scratch() : root_(fs::canonical(fs::temp_directory_path()) / "blobcheck-test-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) {
    throw std::runtime_error("cannot make " + root_);
  }
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Scratch::path(const std::string& relative) const {
  return relative.empty() ? root_ : root_ + '/' + relative;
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

std::vector<std::string> Scratch::files(const std::string& folder) const {
  std::vector<std::string> found;
  if (exists(folder)) {
    for (const auto& entry : fs::recursive_directory_iterator(path(folder))) {
      if (!fs::is_directory(entry.symlink_status())) {
        found.push_back(entry.path().string().substr(root_.size() + 1));
      }
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

void Scratch::write(const std::string& relative, std::string_view bytes) const {
  // Emptying the file first would make ext4 flush it, which is slow.
  const auto mode = exists(relative) ? std::ios::in | std::ios::out : std::ios::out;
  std::ofstream file(place_for(relative), mode | std::ios::binary);
  if (!(file << bytes << std::flush)) {
    throw std::runtime_error("cannot write " + path(relative));
  }
  fs::resize_file(path(relative), bytes.size());
}

void Scratch::make_folder(const std::string& relative) const {
  fs::create_directories(path(relative));
}

void Scratch::make_pipe(const std::string& relative) const {
  if (mkfifo(place_for(relative).c_str(), 0600) != 0) {
    throw std::runtime_error("cannot make " + path(relative));
  }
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
    : name_(name) {
  if (const char* const earlier = std::getenv(name)) {
    earlier_ = earlier;
  }
  set_variable(name, value);
}

ScopedVariable::~ScopedVariable() {
  set_variable(name_, earlier_);
}

}  // namespace blobcheck::test
