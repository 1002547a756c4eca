#include "supervisor/cli/follow.h"

#include <kj/debug.h>
#include <unistd.h>

#include <csignal>

#include "supervisor/cli/failure.h"
#include "supervisor/cli/standard_streams.h"
#include "supervisor/cli/streams/async_stream.h"
#include "supervisor/cli/terminal.h"

namespace splox::cli {
namespace {

// Prints events in order. It leaves the event loop free, so Ctrl-C works while the output is stuck.
class EventPrinter final : public rpc::EventSink::Server {
 public:
  EventPrinter(RunView& view, std::function<void()> after_event)
      : view_(view), after_event_(std::move(after_event)) {}

  int write_error() const { return write_error_; }

 private:
  kj::Promise<void> event(EventContext context) override {
    const std::string_view json = AsView(context.getParams().getJson());
    if (json.empty()) return kj::READY_NOW;
    text_ = view_.Show(json);
    static AsyncStream out(STDOUT_FILENO);  // One thread for all the turns of a chat.
    return out.Write(text_).then([this](ssize_t result) -> kj::Promise<void> {
      if (result >= 0) {
        after_event_();
        return kj::READY_NOW;
      }
      write_error_ = static_cast<int>(-result);
      return KJ_EXCEPTION(FAILED, "the client's output is closed");
    });
  }

  RunView& view_;
  std::function<void()> after_event_;
  std::string text_;
  int write_error_ = 0;
};

// Resolves once the events that have arrived are printed: an empty one queues behind them.
kj::Promise<void> Drain(rpc::EventSink::Client sink) { return sink.eventRequest().send(); }

}  // namespace

void Follow(Connection& connection, rpc::Run::Client run, RunView& view, FollowOptions options) {
  // Never destroyed: its thread may be blocked on its buffer until the process exits.
  auto* printer = new EventPrinter(view, options.after_event);
  rpc::EventSink::Client sink = kj::Own<EventPrinter>(printer, kj::NullDisposer::instance);
  auto request = run.followRequest();
  request.setSink(sink);
  request.setFrom(options.from);
  request.setWait(options.wait);
  auto followed = request.send().then(
      [sink](auto&&) mutable { return Drain(sink); },
      [sink](kj::Exception&& error) mutable {
        return Drain(sink).then([error]() mutable { kj::throwFatalException(std::move(error)); });
      });
  auto cancel = [run, options](int number) mutable {
    if (!options.owns_run) _exit(128 + number);
    Detach(run.cancelRequest().send().ignoreResult());
  };
  auto given_up = connection.OnSecondSignal({SIGINT}, std::move(cancel)).then([](int number) {
    _exit(128 + number);  // The output may be stuck, so nothing more is printed.
  });
  try {
    connection.Wait(followed.exclusiveJoin(std::move(given_up)));
  } catch (const kj::Exception&) {
    if (printer->write_error() != 0) ThrowOutputError(printer->write_error());
    throw;
  }
}

RunView::Format ChooseFormat(const Arguments& arguments) {
  if (arguments.json()) return RunView::Format::kJson;
  return WantsColour() ? RunView::Format::kColour : RunView::Format::kPlain;
}

int Conclude(RunView& view, const std::function<void()>& follow) {
  std::string failure = "the node ended the run's events before the run finished.";
  try {
    follow();
  } catch (const std::exception&) {
    failure = DescribeCurrentException();
  }
  if (!view.finished()) Print(view.Abandon(failure));
  if (!view.error().empty()) Notify(view.error());
  return view.completed() ? 0 : 1;
}

}  // namespace splox::cli
