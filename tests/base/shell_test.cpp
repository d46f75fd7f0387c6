#include "base/shell.h"

#include "support/testing.h"

namespace blobcheck {
namespace {

std::string for_sh(const Texts& words) {
  return shell_line(words, Shell::posix);
}

std::string for_powershell(const Texts& words) {
  return shell_line(words, Shell::powershell);
}

TEST_CASE("a shell word is quoted only if it needs it, and stays on one line") {
  CHECK(for_sh({"ollama", "pull", "me/m.1:7b"}) == "ollama pull me/m.1:7b");
  CHECK(for_sh({"", "a b", "$(x)", "~", "*", "a=b"}) == "'' 'a b' '$(x)' '~' '*' 'a=b'");
  CHECK(for_sh({"it's"}) == R"('it'\''s')");
  CHECK(for_sh({"a\n'\\\xff"}) == R"($'a\x0a\'\\\xff')");
}

TEST_CASE("PowerShell gets quotes around whatever it would act on") {
  CHECK(for_powershell({"ollama", "pull", "me/m.1:7b"}) == "ollama pull me/m.1:7b");
  CHECK(for_powershell({"x", R"(C:\a_b)", "--in-place"}) == R"(x C:\a_b --in-place)");
  CHECK(for_powershell({"x", "a,b", "@a", "$a", "a;b", "-a.b", "--"}) ==
        "x 'a,b' '@a' '$a' 'a;b' '-a.b' '--'");
  CHECK(for_powershell({"x", "it's", "it\u2019s"}) == "x 'it''s' 'it\u2019\u2019s'");
  CHECK(for_powershell({"x", "a\nb"}) == "x ('a' + [char]10 + 'b')");
  CHECK(for_powershell({R"(C:\my tools\x.exe)", "a"}) == R"(& 'C:\my tools\x.exe' a)");
}

TEST_CASE("each shell has its own commands to remove, move and write") {
  CHECK(for_sh(command_to_remove({"a", "b"}, Shell::posix)) == "rm -f -- a b");
  CHECK(for_sh(command_to_move("a", "b", Shell::posix)) == "mv -n -- a b");
  CHECK(line_to_write("a", "b c", Shell::posix) == "printf %s a > 'b c'");
  CHECK(for_powershell(command_to_remove({"a", "b"}, Shell::powershell)) ==
        "Remove-Item -Force -LiteralPath 'a', 'b'");
  CHECK(for_powershell(command_to_move("a", "b", Shell::powershell)) ==
        "[IO.File]::Move('a', 'b')");
  CHECK(line_to_write("a", "b", Shell::powershell) == "[IO.File]::WriteAllText('b', 'a')");
}

TEST_CASE("each shell joins files as bytes, whatever their names") {
  CHECK(line_to_concatenate({"a", "b c"}, "m*", Shell::posix) == "cat a 'b c' > 'm*'");
  CHECK(line_to_concatenate({"a", "b's"}, "m", Shell::powershell) ==
        "$out = [IO.File]::Create('m'); foreach ($file in 'a', 'b''s') { $in = "
        "[IO.File]::OpenRead($file); $in.CopyTo($out); $in.Close() }; $out.Close()");
}

TEST_CASE("a script from a report cannot steer the terminal") {
  CHECK(for_powershell(in_powershell("a\x1b[2J")) == R"(a\x1b[2J)");
}

}  // namespace
}  // namespace blobcheck
