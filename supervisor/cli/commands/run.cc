#include <kj/debug.h>
#include <unistd.h>

#include <csignal>

#include "supervisor/cli/commands/commands.h"
#include "supervisor/cli/connection.h"
#include "supervisor/cli/failure.h"
#include "supervisor/cli/run_view.h"
#include "supervisor/cli/sandbox_choice.h"
#include "supervisor/cli/standard_streams.h"
#include "supervisor/cli/streams/async_stream.h"
#include "supervisor/cli/terminal.h"

namespace splox::cli {
namespace {

// Prints events in order. It leaves the event loop free, so Ctrl-C works while the output is stuck.
class EventPrinter final : public rpc::EventSink::Server {
 public:
  explicit EventPrinter(RunView& view) : view_(view) {}

  int write_error() const { return write_error_; }

 private:
  kj::Promise<void> event(EventContext context) override {
    const std::string_view json = AsView(context.getParams().getJson());
    if (json.empty()) return kj::READY_NOW;
    text_ = view_.Show(json);
    return out_.Write(text_).then([this](ssize_t result) -> kj::Promise<void> {
      if (result >= 0) return kj::READY_NOW;
      write_error_ = static_cast<int>(-result);
      return KJ_EXCEPTION(FAILED, "the client's output is closed");
    });
  }

  RunView& view_;
  AsyncStream out_{STDOUT_FILENO};
  std::string text_;
  int write_error_ = 0;
};

// Resolves once the events that have arrived are printed: an empty one queues behind them.
kj::Promise<void> Drain(rpc::EventSink::Client sink) { return sink.eventRequest().send(); }

rpc::Run::Client StartRun(rpc::Sandbox::Client sandbox, const Arguments& arguments,
                          const std::string& message) {
  auto start = sandbox.startRunRequest();
  auto request = start.initRequest();
  request.setMessage(message);
  request.setProgram(arguments.Text("--program"));
  request.setAgent(arguments.Text("--agent"));
  request.setChat(arguments.Text("--chat"));
  request.setProvider(arguments.Text("--provider"));
  request.setModel(arguments.Text("--model"));
  return start.send().getRun();
}

// Returns when the run's events end, or at the second Ctrl-C.
void Follow(Connection& connection, rpc::Run::Client run, RunView& view) {
  // Never destroyed: its thread may be blocked on its buffer until the process exits.
  auto* printer = new EventPrinter(view);
  rpc::EventSink::Client sink = kj::Own<EventPrinter>(printer, kj::NullDisposer::instance);
  auto request = run.followRequest();
  request.setSink(sink);
  auto followed = request.send().then(
      [sink](auto&&) mutable { return Drain(sink); },
      [sink](kj::Exception&& error) mutable {
        return Drain(sink).then([error]() mutable { kj::throwFatalException(std::move(error)); });
      });
  auto cancel = [run](int) mutable { Detach(run.cancelRequest().send().ignoreResult()); };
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

int Run(const Arguments& arguments) {
  SandboxChoice choice(arguments);
  RunView view(ChooseFormat(arguments), arguments.Text("--chat"));
  std::string failure = "the node ended the run's events before the run finished.";
  try {
    const std::string message = TextOrStdin(arguments.Text("MESSAGE"));
    if (message.empty()) throw std::runtime_error("the message on standard input is empty.");
    Connection& connection = Connection::Reach(arguments);
    auto sandbox = choice.Open(connection.node());
    Follow(connection, StartRun(sandbox, arguments, message), view);
  } catch (const std::exception&) {
    failure = DescribeCurrentException();
  }
  if (!view.finished()) Print(view.Abandon(failure));
  if (!view.error().empty()) Notify(view.error());
  return view.completed() ? 0 : 1;
}

constexpr Option kOptions[] = {
    {"MESSAGE", "", "What to ask, or - for standard input", Option::kRequired},
    kSandboxOrSpec,
    {"--program", "PROGRAM", "A folder of programs/ (default: the only one, or splox)"},
    {"--agent", "AGENT", "Who answers (default: the program's last declared agent)"},
    {"--chat", "ID", "Continue this chat, or start it (default: a new one)"},
    {"--provider", "SLUG", "Use this provider in place of the agent's own"},
    {"--model", "MODEL", "Use this model in place of the agent's own"},
};

}  // namespace

constexpr Command kRun{
    .name = "run",
    .usage = "[-s NAME | SPEC] [OPTIONS] MESSAGE",
    .summary = "Have an agent of a harness answer a message",
    .details =
        "Ctrl-C cancels the run. The exit status is 0 if it completed. --json prints one event a\n"
        "line, from run.started to run.finished.",
    .example =
        "splox-node run --harness ./my-harness 'Which Python do you have?'\n"
        "splox-node run -s dev --chat review - < request.md",
    .groups = {{"Options", kOptions}, kSpecGroup},
    .run = Run,
};

}  // namespace splox::cli
