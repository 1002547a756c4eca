#include "cli/runs/follow.h"

#include <kj/debug.h>
#include <unistd.h>

#include <csignal>

#include "cli/failure.h"
#include "cli/standard_streams.h"
#include "cli/streams/async_stream.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

std::string WhyUnread(kj::Exception&& error) {
  try {
    kj::throwFatalException(kj::mv(error));
  } catch (...) {
    return DescribeCurrentException();
  }
}

// Prints a run's events in order, with those of each child after the one that started it. It leaves
// the event loop free, so Ctrl-C works while the output is stuck.
class EventPrinter {
 public:
  EventPrinter(rpc::Node::Client node, RunView& view, FollowOptions options)
      : node_(kj::mv(node)), view_(view), options_(std::move(options)) {}

  int write_error() const { return write_error_; }

  kj::Promise<void> PrintRun(rpc::Run::Client run, uint64_t from) {
    rpc::EventSink::Client sink = kj::heap<Sink>(*this);
    auto request = run.followRequest();
    request.setSink(sink);
    request.setFrom(from);
    request.setWait(options_.wait);
    return request.send().then(
        [sink](auto&&) mutable { return Drain(sink); },
        [sink](kj::Exception&& error) mutable {
          return Drain(sink).then([error]() mutable { kj::throwFatalException(std::move(error)); });
        });
  }

 private:
  class Sink final : public rpc::EventSink::Server {
   public:
    explicit Sink(EventPrinter& printer) : printer_(printer) {}

   private:
    kj::Promise<void> event(EventContext context) override {
      return printer_.PrintEvent(AsView(context.getParams().getJson()));
    }

    EventPrinter& printer_;
  };

  // Resolves once the events that have arrived are printed: an empty one queues behind them.
  static kj::Promise<void> Drain(rpc::EventSink::Client sink) { return sink.eventRequest().send(); }

  kj::Promise<void> PrintEvent(std::string_view json) {
    if (json.empty()) return kj::READY_NOW;
    return Write(view_.Show(json)).then([this] { return PrintChild(); });
  }

  // The parent's events wait meanwhile, so that the output of concurrent children is not mixed.
  kj::Promise<void> PrintChild() {
    const std::string child = view_.EnterChild();
    if (child.empty()) return kj::READY_NOW;
    auto request = node_.getRunRequest();
    request.setId(child);
    return PrintRun(request.send().getRun(), 0)
        .then([this] { return Write(view_.LeaveChild("")); },
              [this](kj::Exception&& error) {
                return Write(view_.LeaveChild(WhyUnread(kj::mv(error))));
              });
  }

  kj::Promise<void> Write(const std::string& text) {
    text_ = options_.before_output(text);
    static AsyncStream out(STDOUT_FILENO);  // One thread for all the turns of a chat.
    return out.Write(text_).then([this](ssize_t result) -> kj::Promise<void> {
      if (result >= 0) {
        options_.after_event();
        return kj::READY_NOW;
      }
      write_error_ = static_cast<int>(-result);
      return KJ_EXCEPTION(FAILED, "the client's output is closed");
    });
  }

  rpc::Node::Client node_;
  RunView& view_;
  FollowOptions options_;
  std::string text_;
  int write_error_ = 0;
};

}  // namespace

void Follow(Connection& connection, rpc::Run::Client run, RunView& view, FollowOptions options) {
  // Never destroyed: its thread may be blocked on its buffer until the process exits.
  auto* printer = new EventPrinter(connection.node(), view, options);
  auto followed = printer->PrintRun(run, options.from);
  auto cancel = [run, options](int number) mutable {
    if (!options.owns_run) _exit(128 + number);
    Detach(run.cancelRequest().send().ignoreResult());
  };
  auto given_up =
      connection.OnSecondSignal({SIGINT}, std::move(cancel)).then([&options](int number) {
        options.before_exit();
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

int ExitStatusOfRun(std::string_view status) {
  constexpr int kTimedOutStatus = 124;
  if (status == "timed_out") return kTimedOutStatus;
  return status == "completed" ? 0 : 1;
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
  return ExitStatusOfRun(view.status());
}

}  // namespace splox::cli
