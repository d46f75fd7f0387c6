#include "platform/paths.h"

#include "platform/process.h"
#include "platform/windows/links.h"
#include "platform/windows/spelling.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

// A REPARSE_DATA_BUFFER with this target, and no label.
std::string reparse_data(DWORD tag, const std::wstring& target) {
  const auto bytes_of = [](const auto& value) {
    return std::string(reinterpret_cast<const char*>(&value), sizeof value);
  };
  const auto length = static_cast<WORD>(target.size() * sizeof(wchar_t));
  return bytes_of(tag) + bytes_of(std::array<WORD, 6>{0, 0, 0, length, length, 0}) +
         std::string(tag == IO_REPARSE_TAG_SYMLINK ? 4 : 0, '\0') +
         std::string(reinterpret_cast<const char*>(target.data()), length);
}

std::string target_in_text(const std::string& data) {
  return target_in(std::as_bytes(std::span(data))).value_or("none").string();
}

TEST_CASE("every spelling of a path gives one absolute path") {
  for (const char* const spelling :
       {R"(c:\a\b)", "C:/a/b/", R"(C:\a\x\..\.\b)", R"(\\?\C:\a\b)", R"(C:\..\a\b)"}) {
    CHECK(absolute_path(spelling).string() == R"(C:\a\b)");
  }
  CHECK(absolute_path("C:/").string() == R"(C:\)");
  CHECK(absolute_path("//server/share/a/").string() == R"(\\server\share\a)");
  CHECK(absolute_path(R"(\\?\UNC\server\share\a)").string() == R"(\\server\share\a)");
}

TEST_CASE("the system gets a path in the form that has no limit of length") {
  CHECK(narrow(long_spelling("C:/a")) == R"(\\?\C:\a)");
  CHECK(narrow(long_spelling(R"(\\server\share\a)")) == R"(\\?\UNC\server\share\a)");
  CHECK(root_of(R"(\\server\share\a)").string() == R"(\\server\share\)");
  CHECK(root_of(R"(C:\a)").string() == R"(C:\)");
}

TEST_CASE("a resolved path has each name as its directory lists it, as far as it exists") {
  const test::Scratch scratch;
  scratch.make_directory("Models");  // Wine corrects only names that DOS could have had.
  CHECK(resolved_path(scratch.path("MODELS/absent")).string() == scratch.path("Models/absent"));
}

TEST_CASE("a path lies in a store in any letter case, but not on another drive") {
  CHECK(StorePath::within(R"(C:\Store)", R"(c:\STORE\blobs\a)") == StorePath("blobs/a"));
  CHECK_FALSE(StorePath::within(R"(C:\Store)", R"(D:\Store\a)"));
}

TEST_CASE("a link's target is read from a symbolic link and a junction, and from nothing else") {
  const std::string link = reparse_data(IO_REPARSE_TAG_SYMLINK, LR"(..\..\blobs\a)");
  CHECK(target_in_text(link) == R"(..\..\blobs\a)");
  CHECK(target_in_text(reparse_data(IO_REPARSE_TAG_MOUNT_POINT, LR"(\??\D:\m)")) == R"(D:\m)");
  CHECK(target_in_text(reparse_data(IO_REPARSE_TAG_DEDUP, L"a")) == "none");
  CHECK(target_in_text(link.substr(0, link.size() - 1)) == "none");
  CHECK(place_of_target(R"(..\b)", R"(C:\s\a)").string() == R"(C:\s\b)");
  CHECK(place_of_target(R"(\b)", R"(D:\s\a)").string() == R"(D:\b)");
}

TEST_CASE("state is kept in LOCALAPPDATA if that is absolute, and else below the profile") {
  const test::ScopedVariable home("USERPROFILE", R"(C:\Users\me)");
  const auto directory_with = [](const std::optional<std::string>& setting) {
    const test::ScopedVariable state("LOCALAPPDATA", setting);
    return user_state_directory().value().string();
  };
  CHECK(directory_with("D:\\\u00e9tat") == "D:\\\u00e9tat");
  CHECK(directory_with("state") == R"(C:\Users\me\AppData\Local)");
}

}  // namespace
}  // namespace blobcheck::platform
