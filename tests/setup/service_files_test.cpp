#include "setup/service_files.h"

#include "domain/failure.h"
#include "setup/service_manager.h"
#include "support/testing.h"

namespace blobcheck::setup {
namespace {

Service service_running(Texts command) {
  return {.command = std::move(command),
          .configuration = "/a--b/\n-->.toml",
          .home = "/home/me",
          .user = "501"};
}

bool has_part(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST_CASE("a unit takes no name for a specifier, a variable, a separator or a new line") {
  Service service = service_running({"/opt/b c", "%h", "$HOME", ";", "a\"\\\nb", "\xff"});
  service.environment["HF_HOME"] = "/$a %b";
  const std::string unit = systemd_unit(service);
  CHECK(has_part(unit, R"(ExecStart="/opt/b c" "%%h" "$$HOME" ";" "a\"\\\x0ab" "\xff")"));
  CHECK(has_part(unit, R"(Environment="HF_HOME=/$a %%b")"));
}

TEST_CASE("a launchd agent has each word as one string of XML") {
  const std::string agent = launchd_agent(service_running({"/b", "</string>&\n\xC3\xA8 $x"}));
  CHECK(has_part(agent, "<string>&#60;/string&#62;&#38;&#10;&#232; $x</string>"));
  CHECK(has_part(agent, "for /a%2D-b/%0A%2D-%3E.toml"));
  CHECK_THROWS_AS(launchd_agent(service_running({"/b", "\x01"})), Failure);
  CHECK_THROWS_AS(launchd_agent(service_running({"/b", "\xff"})), Failure);
}

TEST_CASE("a task quotes its arguments as Windows splits them, and refuses what it would expand") {
  const std::string task =
      scheduled_task(service_running({R"(C:\a b\b.exe)", R"(D:\a b\)", R"(D:\5%\6%&)"}));
  CHECK(has_part(task, R"(<Command>"C:\a b\b.exe"</Command>)"));
  CHECK(has_part(task, R"(<Arguments>"D:\a b\\" D:\5%\6%&#38;</Arguments>)"));
  CHECK_THROWS_AS(scheduled_task(service_running({"b", R"(D:\%TEMP%)"})), Failure);
  CHECK_THROWS_AS(scheduled_task(service_running({"b", "$(Arg0)"})), Failure);
}

TEST_CASE("the file for each system shows that setup wrote it, and for which configuration") {
  const Service service = service_running({"/b", "watch"});
  for (const System system : {System::gnu_linux, System::macos, System::windows}) {
    const std::string text = manager_of(service, system).text_for(service);
    CHECK(is_written_by_setup(text));
    CHECK(uses_configuration(text, service.configuration));
    CHECK_FALSE(uses_configuration(text, "/a--b"));
  }
  CHECK_FALSE(is_written_by_setup("[Service]\nExecStart=blobcheck watch\n"));
}

}  // namespace
}  // namespace blobcheck::setup
