#include "cli/notify/notifier.h"

#include "cli/notify/desktop.h"
#include "support/testing.h"

namespace blobcheck::cli {
namespace {

NotificationTimes::Time at_second(int second) {
  return NotificationTimes::Time(std::chrono::seconds(second));
}

TEST_CASE("damage that keeps coming for an hour is announced soon, and then ever less often") {
  NotificationTimes times;
  std::vector<int> shown;
  for (int second = 0; second < 3600; ++second) {
    times.note_news(at_second(second));
    if (times.is_due(at_second(second), false)) {
      times.note_shown(at_second(second));
      shown.push_back(second);
    }
  }
  REQUIRE(shown.size() > 2);
  CHECK(shown.front() == 30);
  CHECK(shown.back() - shown[shown.size() - 2] == 600);
}

TEST_CASE("a desktop that has been away for a day is still tried once a minute") {
  NotificationTimes times;
  times.note_news(at_second(0));
  for (int second = 60; second <= 86400; second += 60) {
    times.note_failure(at_second(second));
  }
  CHECK_FALSE(times.is_due(at_second(86459), false));
  CHECK(times.is_due(at_second(86460), false));
}

TEST_CASE("news that comes while a notification is on its way is kept for the next") {
  News news;
  news.add({.kind = Event::Kind::damaged, .path = "a"});
  news.add({.kind = Event::Kind::damaged, .path = "b"});
  const std::uint64_t mark = news.mark();
  news.add({.kind = Event::Kind::repaired, .path = "b"});
  news.forget_up_to(mark);
  CHECK(news.notification({}).body.starts_with("Repaired: b\n"));
}

TEST_CASE("a name is no part of the script that shows it on macOS or Windows") {
  const Notification notification{"Title", "Damaged: \"'$(x)\n<b>"};
  const std::vector<std::string> apple = commands_to_show(notification, System::macos).at(0);
  CHECK(apple.back() == notification.body);
  CHECK(std::ranges::count_if(apple, [](const std::string& word) {
          return word.find("Damaged") != std::string::npos;
        }) == 1);
  const std::string script = commands_to_show(notification, System::windows).at(0).back();
  CHECK(script.find("('Damaged%3A%20%22%27%24%28x%29%0A%3Cb%3E')") != std::string::npos);
}

}  // namespace
}  // namespace blobcheck::cli
